// Reports where a program crashes or hangs, and which erased object it was using.
#pragma once
#include "report.h"
#include "traps.h"

#include <csignal>

extern "C" {
__attribute__((weak)) void __asan_set_error_report_callback(void (*)(const char *));
__attribute__((weak)) void *__asan_get_report_address();
__attribute__((weak)) const char *__asan_get_report_description();
__attribute__((weak)) size_t __asan_get_free_stack(void *Address, void **Frames, size_t Size, int *Thread);
}

// The number of the run that is being made or checked, or 0.
static unsigned CurrentRun;

// A fault on a poisoned word has no address on x86, where the word is still in a register.
static const Block *freedInUse(int Signal, siginfo_t *Info, void *Context) {
  if (Signal != SIGSEGV && Signal != SIGBUS)
    return nullptr;
#ifdef __x86_64__
  for (int I = 0; Info->si_code == SI_KERNEL && I < REG_RIP; ++I)
    if (const Block *Freed = tcb_heap_freed_by_poison(static_cast<ucontext_t *>(Context)->uc_mcontext.gregs[I]))
      return Freed;
#endif
  return tcb_heap_freed_by_poison(reinterpret_cast<unsigned long>(Info->si_addr));
}

// After a call of a wild address, the stack can be read only from the caller.
static void returnToCaller(void *Context) {
  mcontext_t &Registers = static_cast<ucontext_t *>(Context)->uc_mcontext;
#ifdef __x86_64__
  Registers.gregs[REG_RIP] = *reinterpret_cast<long *>(Registers.gregs[REG_RSP]) - 1;
  Registers.gregs[REG_RSP] += sizeof(long);
#else
  Registers.pc = Registers.regs[30] - 4;
#endif
}

static void onSignal(int Signal, siginfo_t *Info, void *Context) {
  if (Signal == SIGSEGV && Info->si_code != SI_KERNEL && Info->si_addr == reinterpret_cast<void *>(PC(Context)))
    returnToCaller(Context);
  Event(Signal == SIGALRM ? "hang" : "crash").number("run", CurrentRun).number("signal", Signal).stack("at", tcb_heap_stack()).freed(freedInUse(Signal, Info, Context));
  _exit(128 + Signal);
}

static void onSanitizerError(const char *) {
  void *Address = __asan_get_report_address(), *Frames[64];
  Block ByFree = {};
  int Thread;
  if (llvm::StringRef(__asan_get_report_description()) == "heap-use-after-free")
    for (size_t I = 0, Count = __asan_get_free_stack(Address, Frames, 64, &Thread); I < Count; ++I)
      tcb_heap_add_frame(&ByFree.stack, static_cast<char *>(Frames[I]));
  const Block *Freed = ByFree.stack.depth ? &ByFree : tcb_heap_freed(Address);
  Event("memory").number("run", CurrentRun).text("message", __asan_get_report_description()).stack("at", tcb_heap_stack()).freed(Freed);
  _exit(1);
}

static void catchCrashes() {
  static char HandlerStack[1 << 18];
  stack_t Alternate = {HandlerStack, 0, sizeof HandlerStack};
  sigaltstack(&Alternate, nullptr);
  struct sigaction Action = {};
  Action.sa_sigaction = onSignal, Action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  for (int Signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM})
    sigaction(Signal, &Action, nullptr);
  if (__asan_set_error_report_callback)
    __asan_set_error_report_callback(onSanitizerError);
}
