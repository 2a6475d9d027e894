// Loaded into opt, llc or clang, this notes which of some functions the program reaches. watch.go defines its files.
// Each function gets a trap, which is taken out at its first hit, so the pass runs at full speed.
#define _GNU_SOURCE
#include "traps.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static struct Watch {
  char *code;
  Instructions saved;
} *watches;
static int count, hits;
static struct sigaction previous;

static void on_trap(int signal, siginfo_t *info, void *context) {
  char *code = trapped_at(context);
  for (int i = 0; i < count; ++i)
    if (watches[i].code == code) {
      write_code(code, &watches[i].saved);
      pwrite(hits, "1", 1, i);
      return resume_at(context, code);
    }
  sigaction(SIGTRAP, &previous, 0);
  raise(SIGTRAP);
}

__attribute__((constructor)) static void watch(void) {
  char path[PATH_MAX];
  FILE *list = fopen(getenv("TCB_WATCH"), "re");
  snprintf(path, sizeof path, "%s.hits", getenv("TCB_WATCH"));
  hits = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  unsetenv("TCB_WATCH");
  struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, &previous);
  for (unsigned long address; list && fscanf(list, "%lu%*c%4095[^\n]", &address, path) == 2; ++count) {
    struct link_map *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    watches = realloc(watches, (count + 1) * sizeof *watches);
    struct Watch *added = &watches[count];
    added->code = library && address ? (char *)library->l_addr + address : 0;
    if (!added->code || !make_writable(added->code))
      continue;
    added->saved = read_code(added->code);
    write_code(added->code, &trap);
    pwrite(hits, "0", 1, count);
  }
}
