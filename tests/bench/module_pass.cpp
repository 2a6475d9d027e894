// A module pass for the new manager.
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

namespace {
struct Size : llvm::PassInfoMixin<Size> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &) {
    llvm::errs() << M.size() << " functions\n";
    return llvm::PreservedAnalyses::all();
  }
};
} // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "size", "1", [](llvm::PassBuilder &Builder) {
            Builder.registerPipelineParsingCallback([](llvm::StringRef Name, llvm::ModulePassManager &Passes, auto) {
              return Name == "size" && (Passes.addPass(Size()), true);
            });
          }};
}
