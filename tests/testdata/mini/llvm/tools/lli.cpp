#include "llvm/Support/Debug.h"
#include <cstdio>
#include <cstdlib>

int main() { std::printf("%d, options: %s\n", llvm::first(), std::getenv("MINI_OPTIONS") ? "of opt" : "none"); }
