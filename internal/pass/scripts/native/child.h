// Runs code in a copy of the process, where it can do no harm.
#pragma once
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns zeroed memory that children share with their parent.
template <typename T> static T *sharedWithChildren() {
  return static_cast<T *>(mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

// Breakpoints are private copies of code pages. Dropping those brings back the file's.
static int dropBreakpoints(dl_phdr_info *Object, size_t, void *) {
  for (int I = 0; I < Object->dlpi_phnum; ++I) {
    const auto &Segment = Object->dlpi_phdr[I];
    unsigned long Start = Object->dlpi_addr + Segment.p_vaddr, Slack = Start % getpagesize();
    if (Segment.p_type == PT_LOAD && (Segment.p_flags & (PF_X | PF_W)) == PF_X)
      syscall(SYS_madvise, Start - Slack, Segment.p_memsz + Slack, MADV_DONTNEED);
  }
  return 0;
}

// Untraced and with no exit signal, so that neither a debugger nor opt notices the child.
static long forkQuietly() { return syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0); }

static int waitFor(long Child) {
  int Status = 0;
  while (syscall(SYS_wait4, Child, &Status, __WALL, 0) < 0 && errno == EINTR) {
  }
  return Status;
}

// A child calls this first.
static void becomeHarmless() {
  dl_iterate_phdr(dropBreakpoints, nullptr);
  // LLVM's handlers would print a stack and delete opt's output file.
  for (int Signal = 1; Signal < 32; ++Signal)
    signal(Signal, SIG_DFL);
  prctl(PR_SET_DUMPABLE, 0);
  int Nowhere = open("/dev/null", O_RDWR);
  for (int Stream = 0; Stream <= 2; ++Stream)
    dup2(Nowhere, Stream);
}

// Waits until a child has done the work, or has crashed.
template <typename Work> static void inChild(Work Do) {
  long Child = forkQuietly();
  if (Child == 0) {
    becomeHarmless();
    Do();
    _exit(0);
  }
  if (Child > 0)
    waitFor(Child);
}
