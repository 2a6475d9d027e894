#include "llvm/Pass.h"
#include <cstdio>

#ifndef PASS_NAME
#define PASS_NAME "print-value"
#endif

long value();

namespace {
struct Print : llvm::ModulePass {
  static char ID;
  Print() : ModulePass(ID) {}
  bool runOnModule(llvm::Module &) override {
    std::printf("VALUE=%ld\n", value());
    std::fflush(stdout);
    return false;
  }
};
} // namespace

char Print::ID;
static llvm::RegisterPass<Print> Registration(PASS_NAME, "Print value()");
