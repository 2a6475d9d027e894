// A pass manager reaches a pass through a virtual function, its door. This gives each door's place in its vtable another function.
// doors.go defines the list of doors.
#include "heap.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A door has the pass and the unit as its first arguments. The new manager's doors also get the address for their result:
// before the others on x86, and on Arm in a register that only Swift's convention lets C name.
#ifdef __x86_64__
#define CONVENTION
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f
#define ARGUMENTS a, b, c, d, e, f
#else
#define CONVENTION __attribute__((swiftcall))
#define PARAMETERS __attribute__((swift_indirect_result)) void **a, void *b, void *c, void *d, void *e, void *f
#define ARGUMENTS (void **)a, b, c, d, e, f
#endif
typedef CONVENTION void *DoorFunction(PARAMETERS);

struct Door {
  DoorFunction *original, *replacement;
  char unit_class[64];
  int has_result, replaced;
};

// One run of a pass: its door and the door's arguments.
struct Call {
  const struct Door *door;
  void *a, *b, *c, *d, *e, *f;
};

static inline void *unit_of(const struct Call *call) {
#ifdef __x86_64__
  return call->door->has_result ? call->c : call->b;
#else
  return call->c;
#endif
}

static inline void *result_of(const struct Call *call) { return call->a; }

static inline void *call_original(const struct Call *call) {
  void *a = call->a, *b = call->b, *c = call->c, *d = call->d, *e = call->e, *f = call->f;
  return call->door->original(ARGUMENTS);
}

// The doors' numbers are octal.
#define EIGHT_DOORS(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)
#define EACH_DOOR(X) EIGHT_DOORS(X, 00) EIGHT_DOORS(X, 01) EIGHT_DOORS(X, 02) EIGHT_DOORS(X, 03) EIGHT_DOORS(X, 04) EIGHT_DOORS(X, 05)
#define DOOR_NAME(i) door##i,
enum { MaxDoors = 48 };

static inline int replace_in(struct dl_phdr_info *object, size_t size, void *data) {
  struct Door *door = (struct Door *)data;
  int owns = 0;
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment)
    owns |= segment->p_type == PT_LOAD && (ElfW(Addr))door->original - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
  for (const ElfW(Phdr) *segment = object->dlpi_phdr; owns && segment < object->dlpi_phdr + object->dlpi_phnum; ++segment) {
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
      continue;
    ElfW(Addr) start = object->dlpi_addr + segment->p_vaddr;
    for (DoorFunction **slot = (DoorFunction **)((start + 7) & ~7ul); (ElfW(Addr))(slot + 1) <= start + segment->p_filesz; ++slot)
      if (*slot == door->original && !mprotect((char *)slot - (ElfW(Addr))slot % getpagesize(), 1, PROT_READ | PROT_WRITE)) {
        *slot = door->replacement;
        door->replaced = 1;
      }
  }
  return owns;
}

// Loads the list's plugins, and returns whether every door was replaced.
static inline int replace_doors(FILE *list, struct Door *doors, DoorFunction *const *replacements) {
  char path[PATH_MAX], unit_class[64];
  int count = 0, has_result, all = 1;
  for (unsigned long address; fscanf(list, "%lu %d %63s%*c%4095[^\n]", &address, &has_result, unit_class, path) == 4;) {
    struct link_map *library = (struct link_map *)dlopen(strcmp(path, "-") ? path : NULL, RTLD_LAZY | RTLD_GLOBAL);
    if (!library || count == MaxDoors)
      return 0;
    if (!address) {
      tcb_heap_add_plugin(library);
      continue;
    }
    struct Door *door = &doors[count];
    door->original = (DoorFunction *)(library->l_addr + address);
    door->replacement = replacements[count++];
    door->has_result = has_result;
    strcpy(door->unit_class, unit_class);
    dl_iterate_phdr(replace_in, door);
    all &= door->replaced;
  }
  return all;
}
