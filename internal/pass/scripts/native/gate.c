// Loaded into a debugged opt, llc or clang for --function. A breakpoint's condition costs the debugger milliseconds at each hit, so this
// tells it when a pass starts on another function, and when on the wanted one. gate.go defines the file LIST.
// The pass manager reaches a pass through a virtual function, its door. Each door's place in its vtable gets a function of this file.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// From ir_printer.cpp.
int tcb_works_on(const char *unit_class, const void *unit, const char *function);

// The debugger has a breakpoint in tcb_gate_moved, and reads tcb_gate_is_open there.
volatile char tcb_gate_is_open = 1;
__attribute__((noinline)) void tcb_gate_moved(void) { __asm__ volatile(""); }

// A door has the pass and the unit as its first arguments. The new manager's doors also get the address for their result:
// before the others on x86, and on Arm in a register that only Swift's convention lets C name.
#ifdef __x86_64__
#define CONVENTION
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f
#define ARGUMENTS a, b, c, d, e, f
#define UNIT(door) ((door).has_result ? c : b)
#else
#define CONVENTION __attribute__((swiftcall))
#define PARAMETERS __attribute__((swift_indirect_result)) void **result, void *a, void *b, void *c, void *d, void *e
#define ARGUMENTS result, a, b, c, d, e
#define UNIT(door) b
#endif
typedef CONVENTION void Function(PARAMETERS);

#define EACH_DOOR(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
enum { MaxDoors = 16 };

static struct Door {
  Function *original, *replacement;
  char unit_class[64];
  int has_result, replaced;
} doors[MaxDoors];
static char *wanted;
static int active;

static void enter(const struct Door *door, const void *unit) {
  char open = !active || tcb_works_on(door->unit_class, unit, wanted);
  if (open != tcb_gate_is_open) {
    tcb_gate_is_open = open;
    tcb_gate_moved();
  }
}

// The tail call keeps this function out of backtraces, and leaves the door's own result as it is.
#define DEFINE(i)                                                                                                                          \
  static CONVENTION void door##i(PARAMETERS) {                                                                                             \
    enter(&doors[i], UNIT(doors[i]));                                                                                                      \
    __attribute__((musttail)) return doors[i].original(ARGUMENTS);                                                                         \
  }
#define NAME(i) door##i,
EACH_DOOR(DEFINE)
static Function *const replacements[] = {EACH_DOOR(NAME)};

// lldb tells scripts nothing of the program's end, so this has it turn its breakpoints on again.
__attribute__((destructor)) static void leave(void) {
  active = 0;
  enter(NULL, NULL);
}

static int replace_in(struct dl_phdr_info *object, size_t size, void *data) {
  struct Door *door = data;
  int owns = 0;
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment)
    owns |= segment->p_type == PT_LOAD && (ElfW(Addr))door->original - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; owns && segment < object->dlpi_phdr + object->dlpi_phnum; ++segment) {
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
      continue;
    ElfW(Addr) start = object->dlpi_addr + segment->p_vaddr;
    for (Function **slot = (Function **)((start + 7) & ~7ul); (ElfW(Addr))(slot + 1) <= start + segment->p_filesz; ++slot)
      if (*slot == door->original && !mprotect((char *)slot - (ElfW(Addr))slot % getpagesize(), 1, PROT_READ | PROT_WRITE)) {
        *slot = door->replacement;
        door->replaced = 1;
      }
  }
  return owns;
}

// Unless every door is replaced, the gate stays open, and the breakpoints' conditions do all the work.
__attribute__((constructor)) static void install(void) {
  FILE *list = fopen(LIST, "re");
  size_t room = 0;
  if (!list || getdelim(&wanted, &room, 0, list) < 0)
    return;
  struct Door door = {0};
  char path[PATH_MAX];
  int count = 0;
  for (unsigned long address; fscanf(list, "%lu %d %63s%*c%4095[^\n]", &address, &door.has_result, door.unit_class, path) == 4;) {
    struct link_map *library = dlopen(strcmp(path, "-") ? path : NULL, RTLD_LAZY | RTLD_GLOBAL);
    if (!address)
      continue;
    if (!library || count == MaxDoors)
      return;
    door.original = (Function *)(library->l_addr + address);
    door.replacement = replacements[count];
    doors[count] = door;
    dl_iterate_phdr(replace_in, &doors[count]);
    if (!doors[count++].replaced)
      return;
  }
  fclose(list);
  active = 1;
}
