// Loaded into opt, llc or clang, this notes which of some functions the program reaches. watch.go defines its files.
// Each function gets a trap, which is taken out at its first hit, so the pass runs at full speed.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__
static const unsigned char trap[] = {0xcc};
#define PC(context) (context)->uc_mcontext.gregs[REG_RIP]
#define PAST_TRAP 1
#else
static const unsigned char trap[] = {0x00, 0x00, 0x20, 0xd4};
#define PC(context) (context)->uc_mcontext.pc
#define PAST_TRAP 0
#endif

static struct Watch {
  char *code, saved[sizeof trap];
} *watches;
static int count, hits;
static struct sigaction previous;

static int patch(char *code, const void *bytes) {
  char *page = code - (unsigned long)code % getpagesize();
  if (mprotect(page, getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC))
    return 0;
  memcpy(code, bytes, sizeof trap);
  __builtin___clear_cache(code, code + sizeof trap);
  return !mprotect(page, getpagesize(), PROT_READ | PROT_EXEC);
}

static void on_trap(int signal, siginfo_t *info, void *raw) {
  ucontext_t *context = raw;
  char *code = (char *)PC(context) - PAST_TRAP;
  for (int i = 0; i < count; ++i)
    if (watches[i].code == code) {
      patch(code, watches[i].saved);
      pwrite(hits, "1", 1, i);
      PC(context) = (unsigned long)code;
      return;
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
    if (!added->code)
      continue;
    memcpy(added->saved, added->code, sizeof trap);
    if (patch(added->code, trap))
      pwrite(hits, "0", 1, count);
  }
}
