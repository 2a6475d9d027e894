// What heap.c offers to tcb's other libraries.
#pragma once
#include <link.h>

#ifdef __cplusplus
extern "C" {
#endif

// A Stack holds the innermost frames that are in plugins.
enum { StackDepth = 14, StackText = StackDepth * 24 };
struct Stack {
  unsigned depth;
  // Whether LLVM was erasing IR.
  char erasing;
  const char *frames[StackDepth];
};

// A Block is memory that a pass has allocated or freed, in one of its runs.
struct Block {
  char *start;
  unsigned long size, serial;
  unsigned run, next;
  struct Stack stack;
};

// With tcb_heap_poisons, memory that a pass frees is not used again, and is filled with words that lead to its Block.
// With tcb_heap_zeroes, memory that it allocates starts as zeroes.
extern char tcb_heap_poisons, tcb_heap_zeroes;
// tcb_heap_serial counts a pass's allocations. The one that reaches tcb_heap_stop_serial calls tcb_value_stop.
extern unsigned long tcb_heap_serial, tcb_heap_stop_serial;
void tcb_value_stop(void);

void tcb_heap_add_plugin(const struct link_map *plugin);
char *tcb_heap_plugin_base(int index);
// A run of a pass starts, in the function door, whose callers' frames lie above frame. It ends with tcb_heap_leave, or when
// memory is allocated with neither the door nor a plugin on the stack.
void tcb_heap_enter(unsigned run, const void *door, const void *frame);
void tcb_heap_leave(void);

struct Stack tcb_heap_stack(void);
void tcb_heap_add_frame(struct Stack *stack, const char *code);
// Writes each frame as PLUGIN:ADDRESS, with the plugin's place in the list.
const char *tcb_heap_format(const struct Stack *stack, char *text);

// These return null if they know of no such block.
const struct Block *tcb_heap_made(const void *object);
const struct Block *tcb_heap_made_at(const void *start);
const struct Block *tcb_heap_freed(const void *object);
const struct Block *tcb_heap_freed_by_poison(unsigned long word);

#ifdef __cplusplus
}
#endif
