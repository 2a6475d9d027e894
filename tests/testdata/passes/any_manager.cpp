// A function pass named "work" that calls work(), for a pass manager that this LLVM has.
#include "llvm/Config/llvm-config.h"
#if LLVM_VERSION_MAJOR < 17
#include "llvm/IR/Function.h"
#include "llvm/Pass.h"
#else
#include "llvm/Passes/PassBuilder.h"
#if LLVM_VERSION_MAJOR < 22
#include "llvm/Passes/PassPlugin.h"
#else
#include "llvm/Plugins/PassPlugin.h"
#endif
#endif

void work(llvm::Function &F);

#if LLVM_VERSION_MAJOR < 17
struct Work : llvm::FunctionPass {
  static char ID;
  Work() : FunctionPass(ID) {}
  bool runOnFunction(llvm::Function &F) override { return work(F), false; }
};
#else
struct Work : llvm::PassInfoMixin<Work> {
  llvm::PreservedAnalyses run(llvm::Function &F, llvm::FunctionAnalysisManager &) { return work(F), llvm::PreservedAnalyses::all(); }
};
#endif

#if LLVM_VERSION_MAJOR < 17
char Work::ID;
static llvm::RegisterPass<Work> X("work", "");
#else
extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "work", "1", [](llvm::PassBuilder &Builder) {
    Builder.registerPipelineParsingCallback([](llvm::StringRef Name, llvm::FunctionPassManager &Passes, auto) {
      return Name == "work" && (Passes.addPass(Work()), true);
    });
  }};
}
#endif
