#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/Debug.h"
#include <cstdio>
#include <dlfcn.h>

int sixth(), seventh();
const char *options();

int main() {
#ifdef BROKEN
  undeclared();
#endif
  using namespace llvm;
  std::printf("LLVM version 11.0.0 with assertions\n%d%d%d%d%d %d\n", first(), second(), third(), fourth(), clash(), Function{1}.size());
  std::printf("exported: %d\ntext: %s\n", dlsym(RTLD_DEFAULT, "_ZN4llvm11unusedByOptEv") != nullptr, MINI_TEXT);
  std::printf("chosen: %d%d\noptions: %s\n", sixth(), seventh(), options());
}
