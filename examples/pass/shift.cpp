// Turns each multiplication by a power of two into a shift.
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {
struct Shift : PassInfoMixin<Shift> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    bool Changed = false;
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      Value *Operand;
      const APInt *Factor;
      if (!match(&I, m_c_Mul(m_Value(Operand), m_Power2(Factor))))
        continue;
      Value *Bits = ConstantInt::get(I.getType(), Factor->logBase2());
      ReplaceInstWithInst(&I, BinaryOperator::CreateShl(Operand, Bits));
      Changed = true;
    }
    return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};
} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "shift", "1", [](PassBuilder &Builder) {
            Builder.registerPipelineParsingCallback(
                [](StringRef Name, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
                  if (Name != "shift")
                    return false;
                  Passes.addPass(Shift());
                  return true;
                });
          }};
}
