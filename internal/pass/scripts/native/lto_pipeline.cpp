// Gives opt the flag -std-link-opts, which runs the legacy manager's LTO pipeline. Some versions have the pipeline but not the flag.
#include "llvm/Config/llvm-config.h"

#if LLVM_VERSION_MAJOR <= 14
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Pass.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/IPO.h"
#include "llvm/Transforms/IPO/PassManagerBuilder.h"

using namespace llvm;

namespace {
struct LinkTime : ModulePass {
  static char ID;
  LinkTime() : ModulePass(ID) {}
  bool runOnModule(Module &M) override {
    PassManagerBuilder Builder;
    Builder.Inliner = createFunctionInliningPass();
    legacy::PassManager Passes;
    Builder.populateLTOPassManager(Passes);
    return Passes.run(M);
  }
};
char LinkTime::ID;
} // namespace

__attribute__((constructor)) static void offer() {
  if (!cl::getRegisteredOptions().count("std-link-opts"))
    new RegisterPass<LinkTime>("std-link-opts", "The standard link-time optimisations");
}
#endif
