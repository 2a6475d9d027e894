// Puts traps in a process's own code.
#pragma once
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__
typedef unsigned char Instructions;
static const Instructions trap = 0xcc;
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP]
#define PAST_TRAP 1
#else
typedef unsigned Instructions;
static const Instructions trap = 0xd4200000;
#define PC(context) ((ucontext_t *)(context))->uc_mcontext.pc
#define PAST_TRAP 0
#endif

static inline int make_writable(char *code) { return !mprotect(code - (unsigned long)code % getpagesize(), 1, PROT_READ | PROT_WRITE | PROT_EXEC); }

static inline Instructions read_code(const char *code) { return *(const Instructions *)code; }

static inline void write_code(char *code, const Instructions *instructions) {
  *(Instructions *)code = *instructions;
  __builtin___clear_cache(code, code + sizeof trap);
}

// These take the context of a SIGTRAP's handler.
static inline char *trapped_at(void *context) { return (char *)PC(context) - PAST_TRAP; }
static inline void resume_at(void *context, char *code) { PC(context) = (unsigned long)code; }
