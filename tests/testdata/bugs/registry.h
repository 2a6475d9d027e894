// Registers a function as a pass of each manager that this LLVM has: old-NAME for the legacy one, and new-NAME for the new one.
#include "llvm/Config/llvm-config.h"

#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#if LLVM_VERSION_MAJOR < 22
#include "llvm/Passes/PassPlugin.h"
#else
#include "llvm/Plugins/PassPlugin.h"
#endif

using namespace llvm;

inline PreservedAnalyses preserved(bool Changed) { return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all(); }

inline std::vector<void (*)(PassBuilder &)> &registrations() {
  static std::vector<void (*)(PassBuilder &)> All;
  return All;
}

#define NEW_PASS(Name, Manager, Call, ...)                                                                                                 \
  struct New_##Name : PassInfoMixin<New_##Name> {                                                                                          \
    PreservedAnalyses run(__VA_ARGS__) { return preserved(Call); }                                                                         \
  };                                                                                                                                       \
  static int Added_##Name = (registrations().push_back([](PassBuilder &Builder) {                                                          \
    Builder.registerPipelineParsingCallback([](StringRef Asked, Manager &Passes, ArrayRef<PassBuilder::PipelineElement>) {                 \
      return Asked == "new-" #Name && (Passes.addPass(New_##Name()), true);                                                                \
    });                                                                                                                                    \
  }), 0);

#if LLVM_VERSION_MAJOR < 17
#define LEGACY_PASS(Name, Base, Method, Call)                                                                                              \
  struct Legacy_##Name : Base {                                                                                                            \
    static char ID;                                                                                                                        \
    Legacy_##Name() : Base(ID) {}                                                                                                          \
    bool Method override { return Call; }                                                                                                  \
  };                                                                                                                                       \
  char Legacy_##Name::ID;                                                                                                                  \
  static RegisterPass<Legacy_##Name> Registered_##Name("old-" #Name, "");
#else
#define LEGACY_PASS(Name, Base, Method, Call)
#endif

#define FUNCTION_PASS(Name)                                                                                                                \
  static bool Name##Run(Function &F);                                                                                                      \
  LEGACY_PASS(Name, FunctionPass, runOnFunction(Function &F), Name##Run(F))                                                                \
  NEW_PASS(Name, FunctionPassManager, Name##Run(F), Function &F, FunctionAnalysisManager &)                                                \
  static bool Name##Run(Function &F)

#define MODULE_PASS(Name)                                                                                                                  \
  static bool Name##Run(Module &M);                                                                                                        \
  LEGACY_PASS(Name, ModulePass, runOnModule(Module &M), Name##Run(M))                                                                      \
  NEW_PASS(Name, ModulePassManager, Name##Run(M), Module &M, ModuleAnalysisManager &)                                                      \
  static bool Name##Run(Module &M)

#define LOOP_PASS(Name)                                                                                                                    \
  static bool Name##Run(Loop &L);                                                                                                          \
  LEGACY_PASS(Name, LoopPass, runOnLoop(Loop *L, LPPassManager &), Name##Run(*L))                                                          \
  NEW_PASS(Name, LoopPassManager, Name##Run(L), Loop &L, LoopAnalysisManager &, LoopStandardAnalysisResults &, LPMUpdater &)               \
  static bool Name##Run(Loop &L)

// The function is the SCC's first.
#define SCC_PASS(Name)                                                                                                                     \
  static bool Name##Run(Function &F);                                                                                                      \
  LEGACY_PASS(Name, CallGraphSCCPass, runOnSCC(CallGraphSCC &C), (*C.begin())->getFunction() && Name##Run(*(*C.begin())->getFunction()))   \
  NEW_PASS(Name, CGSCCPassManager, Name##Run(C.begin()->getFunction()), LazyCallGraph::SCC &C, CGSCCAnalysisManager &, LazyCallGraph &,    \
           CGSCCUpdateResult &)                                                                                                            \
  static bool Name##Run(Function &F)

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "bugs", "1", [](PassBuilder &Builder) {
            for (auto Register : registrations())
              Register(Builder);
          }};
}
