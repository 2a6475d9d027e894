// Loaded into a debugged opt, llc or clang, this sees each run of a pass start. A breakpoint's condition costs the debugger milliseconds
// at each hit, so this tells it when the pass starts on another function, and when on the wanted one. gate.go defines the file LIST.
#define _GNU_SOURCE
#include "doors.h"

// From ir_printer.cpp, and from values.cpp if that is loaded.
int tcb_works_on(const char *unit_class, const void *unit, const char *function);
__attribute__((weak)) void tcb_look_for_value(const struct Call *call, const char *function, const char *event, const char *value);

// The debugger has a breakpoint in tcb_gate_moved, and reads tcb_gate_is_open there.
volatile char tcb_gate_is_open = 1;
__attribute__((noinline, nodebug)) void tcb_gate_moved(void) { __asm__ volatile(""); }

static struct Door doors[MaxDoors];
static char *wanted_function, *wanted_event, *wanted_value;
static unsigned runs, wanted_run;
static int active;

__attribute__((nodebug)) static void move_gate(char open) {
  if (open != tcb_gate_is_open) {
    tcb_gate_is_open = open;
    tcb_gate_moved();
  }
}

__attribute__((noinline, nodebug)) static void enter(struct Call call, const void *frame) {
  tcb_heap_leave();
  ++runs;
  char is_wanted = (!wanted_run || runs == wanted_run) &&
                   (!*wanted_function || tcb_works_on(call.door->unit_class, unit_of(&call), wanted_function));
  move_gate(!active || is_wanted);
  if (is_wanted && *wanted_value)
    tcb_look_for_value(&call, wanted_function, wanted_event, wanted_value);
  // A pass of LLVM's has no line of the user's to record.
  if (*wanted_value || tcb_heap_plugin_base(0))
    tcb_heap_enter(runs, call.door->original, frame);
}

// The tail call keeps this function out of backtraces, and leaves the door's own result as it is.
#define DEFINE(i)                                                                                                                          \
  static CONVENTION void *door##i(PARAMETERS) {                                                                                            \
    enter((struct Call){&doors[i], a, b, c, d, e, f}, __builtin_dwarf_cfa());                                                              \
    __attribute__((musttail)) return doors[i].original(ARGUMENTS);                                                                         \
  }
EACH_DOOR(DEFINE) // One more step leads into the pass.
static DoorFunction *const replacements[] = {EACH_DOOR(DOOR_NAME)};

// lldb tells scripts nothing of the program's end, so this has it turn its breakpoints on again.
__attribute__((destructor, nodebug)) static void leave(void) { move_gate(1); }

static char *read_text(FILE *list) {
  char *text = NULL;
  size_t room = 0;
  return getdelim(&text, &room, 0, list) < 0 ? "" : text;
}

// Unless every door is replaced, the gate stays open, and the breakpoints' conditions do all the work.
__attribute__((constructor, nodebug)) static void install(void) {
  FILE *list = fopen(LIST, "re");
  if (!list)
    return;
  wanted_function = read_text(list);
  wanted_event = read_text(list);
  wanted_value = read_text(list);
  sscanf(read_text(list), "%u %hhd", &wanted_run, &tcb_heap_poisons);
  active = replace_doors(list, doors, replacements);
  fclose(list);
}
