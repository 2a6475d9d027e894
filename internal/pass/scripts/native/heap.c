// Preloaded into opt, llc or clang, this takes the place of C++'s new and delete, to record where a pass makes and erases objects.
// Its tables are not on the heap, so they change no address.
#define _GNU_SOURCE
#include "heap.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

__attribute__((weak)) void __asan_poison_memory_region(const void *, size_t);
__attribute__((weak)) void __asan_unpoison_memory_region(const void *, size_t);

char tcb_heap_poisons, tcb_heap_zeroes;
unsigned long tcb_heap_serial, tcb_heap_stop_serial;
__attribute__((noinline)) void tcb_value_stop(void) { __asm__ volatile(""); }

enum { MaxPlugins = 256, MaxMade = 1 << 22, Buckets = 1 << 18, MaxFreed = 1 << 19, MaxFreedBytes = 1 << 28, SmallestValue = 24 };

static struct {
  char *base, *start, *end;
} plugins[MaxPlugins];
static int plugin_count;

static const char *const eraser_names[] = {
    "_ZN4llvm11Instruction15eraseFromParentEv",    "_ZN4llvm10BasicBlock15eraseFromParentEv", "_ZN4llvm8Function15eraseFromParentEv",
    "_ZN4llvm14GlobalVariable15eraseFromParentEv", "_ZN4llvm5Value11deleteValueEv",           "_ZN4llvm4UserdlEPv",
    "_ZN4llvm19ReplaceInstWithInstEPNS_11InstructionES1_"};
enum { EraserCount = sizeof eraser_names / sizeof *eraser_names };
static void *erasers[EraserCount];

// The run is 0 outside a pass.
static __attribute__((tls_model("initial-exec"))) __thread struct {
  unsigned run;
  const char *door, *frame;
} current;

// The blocks in use are chained from their buckets, and the others from unused. The index 0 ends a chain.
static struct Block *made;
static unsigned *buckets, made_count = 1, unused;
// A ring, from the oldest.
static struct Block *freed;
static unsigned long freed_from, freed_to, freed_bytes;
static char locked;

static void lock(void) {
  while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE)) {
  }
}

static void unlock(void) { __atomic_clear(&locked, __ATOMIC_RELEASE); }

static void *reserve(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    abort();
  return memory;
}

// The program's children are not to be recorded.
__attribute__((constructor)) static void set_up(void) { unsetenv("LD_PRELOAD"); }

void tcb_heap_add_plugin(const struct link_map *plugin) {
  struct dl_find_object found;
  if (plugin_count < MaxPlugins && !_dl_find_object(plugin->l_ld, &found)) {
    plugins[plugin_count].base = (char *)plugin->l_addr;
    plugins[plugin_count].start = found.dlfo_map_start;
    plugins[plugin_count++].end = found.dlfo_map_end;
  }
}

char *tcb_heap_plugin_base(int index) { return plugins[index].base; }

static int plugin_at(const char *code) {
  for (int i = 0; i < plugin_count; ++i)
    if (code >= plugins[i].start && code < plugins[i].end)
      return i;
  return -1;
}

void tcb_heap_enter(unsigned run, const void *door, const void *frame) {
  if (!made) {
    for (int i = 0; i < EraserCount; ++i)
      erasers[i] = dlsym(RTLD_DEFAULT, eraser_names[i]);
    buckets = reserve(Buckets * sizeof *buckets);
    freed = reserve(MaxFreed * sizeof *freed);
    made = reserve(MaxMade * sizeof *made);
  }
  current.run = run;
  current.door = door;
  current.frame = frame;
}

void tcb_heap_leave(void) { current.run = 0; }

void tcb_heap_add_frame(struct Stack *stack, const char *code) {
  if (stack->depth < StackDepth && plugin_at(code) >= 0)
    stack->frames[stack->depth++] = code;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data) {
  struct Stack *stack = data;
  int is_exact;
  const char *code = (const char *)_Unwind_GetIPInfo(context, &is_exact), *function = (const char *)_Unwind_GetRegionStart(context);
  for (int i = 0; i < EraserCount; ++i)
    stack->erasing |= function == erasers[i];
  // A return address may belong to the line after the call.
  tcb_heap_add_frame(stack, code - !is_exact);
  if (function == current.door && !stack->depth)
    stack->frames[stack->depth++] = code;
  // A signal's handler may have another stack, which is not near this one.
  unsigned long above_door = _Unwind_GetCFA(context) - (unsigned long)current.frame;
  return stack->depth == StackDepth || (current.run && above_door < 1 << 16) ? _URC_END_OF_STACK : _URC_NO_REASON;
}

struct Stack tcb_heap_stack(void) {
  struct Stack stack = {0};
  _Unwind_Backtrace(visit_frame, &stack);
  return stack;
}

const char *tcb_heap_format(const struct Stack *stack, char *text) {
  char *end = text;
  *end = 0;
  for (unsigned i = 0; i < stack->depth; ++i) {
    int plugin = plugin_at(stack->frames[i]);
    if (plugin >= 0)
      end += sprintf(end, "%d:%ld ", plugin, stack->frames[i] - plugins[plugin].base);
  }
  return text;
}

static unsigned *link_to(const void *start) {
  unsigned *link = &buckets[((unsigned long)start >> 4) % Buckets];
  while (*link && made[*link].start != start)
    link = &made[*link].next;
  return link;
}

static int holds(const struct Block *block, const void *object) { return block->start && (size_t)((const char *)object - block->start) < block->size; }

const struct Block *tcb_heap_made_at(const void *start) { return made && *link_to(start) ? &made[*link_to(start)] : NULL; }

const struct Block *tcb_heap_made(const void *object) {
  for (unsigned i = 1; i < made_count; ++i)
    if (holds(&made[i], object))
      return &made[i];
  return NULL;
}

// For a debugger.
const char *tcb_origin(const void *object) {
  static char text[StackText];
  const struct Block *block = tcb_heap_made(object);
  return block ? tcb_heap_format(&block->stack, text) : "";
}

const struct Block *tcb_heap_freed(const void *object) {
  for (unsigned long i = freed_from; i < freed_to; ++i)
    if (holds(&freed[i % MaxFreed], object))
      return &freed[i % MaxFreed];
  return NULL;
}

// A poisoned word is no valid address, and still gives its block's index after a field's offset is added. As the start of a Value,
// it reads as an instruction with a name and operands, so that LLVM follows one of its pointers.
static const unsigned long PoisonTag = 0xf7ee, PoisonOffset = 0x80f0;

const struct Block *tcb_heap_freed_by_poison(unsigned long word) {
  unsigned index = word >> 16;
  // Arm leaves a faulting address's top byte out.
  int tagged = word >> 48 == PoisonTag || word >> 48 == (PoisonTag & 0xff);
  return tagged && index < MaxFreed && index < freed_to ? &freed[index] : NULL;
}

static void record_made(char *start, size_t size) {
  struct Stack stack = tcb_heap_stack();
  if (!stack.depth)
    return tcb_heap_leave();
  if (tcb_heap_zeroes)
    memset(start, 0, size);
  lock();
  unsigned index = unused ? unused : made_count < MaxMade ? made_count++ : 0, *link = link_to(start);
  if (index && !*link) {
    unused = made[index].next;
    made[index] = (struct Block){start, size, ++tcb_heap_serial, current.run, 0, stack};
    *link = index;
  }
  unlock();
  if (tcb_heap_serial == tcb_heap_stop_serial)
    tcb_value_stop();
}

static void forget_made(const void *start) {
  lock();
  unsigned *link = link_to(start), index = *link;
  if (index) {
    *link = made[index].next;
    made[index].start = NULL;
    made[index].next = unused;
    unused = index;
  }
  unlock();
}

static void keep_freed(char *start) {
  unsigned long *words = (unsigned long *)start, size = malloc_usable_size(start);
  const struct Block *earlier = size >= sizeof *words ? tcb_heap_freed_by_poison(*words) : NULL;
  // A second delete is a use.
  if (earlier && earlier->start == start)
    *(volatile char *)*words;
  struct Stack stack = tcb_heap_stack();
  lock();
  while (freed_to - freed_from == MaxFreed || freed_bytes > MaxFreedBytes) {
    struct Block *oldest = &freed[freed_from++ % MaxFreed];
    freed_bytes -= oldest->size;
    if (__asan_unpoison_memory_region)
      __asan_unpoison_memory_region(oldest->start, oldest->size);
    free(oldest->start);
  }
  unsigned long index = freed_to++ % MaxFreed;
  freed[index] = (struct Block){start, size, 0, current.run, 0, stack};
  freed_bytes += size;
  unlock();
  for (unsigned long i = 0; i < size / sizeof *words; ++i)
    words[i] = PoisonTag << 48 | index << 16 | PoisonOffset;
  if (__asan_poison_memory_region)
    __asan_poison_memory_region(start, size);
}

void *operator_new(size_t size) __asm__("_Znwm");
void *operator_new(size_t size) {
  void *start = malloc(size ? size : 1);
  // The C++ library's own calls the program's handler for a lack of memory.
  if (!start)
    return ((void *(*)(size_t))dlsym(RTLD_NEXT, "_Znwm"))(size);
  if (current.run && size >= SmallestValue)
    record_made(start, size);
  return start;
}

void operator_delete(void *start) __asm__("_ZdlPv");
void operator_delete(void *start) {
  if (made_count > 1 && start)
    forget_made(start);
  if (current.run && tcb_heap_poisons && start)
    keep_freed(start);
  else
    free(start);
}

void operator_delete_sized(void *start, size_t size) __asm__("_ZdlPvm");
void operator_delete_sized(void *start, size_t size) { operator_delete(start); }
