// A correct pass: it traps before a division by zero.
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Pass.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
using namespace llvm;
namespace {
struct Guard : FunctionPass {
  static char ID;
  Guard() : FunctionPass(ID) {}
  bool runOnFunction(Function &F) override {
    SmallVector<Instruction *, 8> Divisions;
    for (Instruction &I : instructions(F))
      if (I.getOpcode() == Instruction::SDiv && !isa<Constant>(I.getOperand(1)))
        Divisions.push_back(&I);
    for (Instruction *Division : Divisions) {
      Value *IsZero = IRBuilder<>(Division).CreateIsNull(Division->getOperand(1), "zero");
      IRBuilder<> Builder(SplitBlockAndInsertIfThen(IsZero, Division, /*Unreachable=*/true));
      Builder.GetInsertBlock()->setName("trap");
      Division->getParent()->setName("divide");
      Builder.CreateIntrinsic(Intrinsic::trap, {}, {});
    }
    return !Divisions.empty();
  }
};
}
char Guard::ID;
static RegisterPass<Guard> X("guard", "traps before a division by zero");
