// Crashes a few calls down, and dumps its stack in the form that its argument names: glibc or llvm.
#include <csignal>
#include <execinfo.h>
#include <unistd.h>

namespace llvm {
class StringRef {
  const char *Data = "crash";
  unsigned long Length = 5;
};
namespace sys {
void PrintStackTraceOnErrorSignal(StringRef, bool);
}
} // namespace llvm

static void dump(int) {
  void *Frames[50];
  backtrace_symbols_fd(Frames, backtrace(Frames, 50), 2);
  _exit(1);
}

static inline __attribute__((always_inline)) int inlined(int *Pointer) {
  return *Pointer;
}

static int hidden(int *Pointer) {
  int Value = inlined(Pointer);
  return Value + 1;
}

namespace demo {
template <typename T> struct Box {
  void open(T *Pointer) const {
    hidden(Pointer);
  }
};

void descend(int Depth) {
  if (Depth)
    descend(Depth - 1);
  else
    Box<int>().open(nullptr);
}
} // namespace demo

int main(int, char **Arguments) {
  if (Arguments[1][0] == 'g')
    signal(SIGSEGV, dump);
  else
    llvm::sys::PrintStackTraceOnErrorSignal({}, false);
  demo::descend(2);
}
