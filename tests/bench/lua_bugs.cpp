// Passes with a bug that shows in one of Lua's functions, and one that changes them all.
#include "registry.h"

#include <fstream>

// The benchmark counts the runs of opt.
static bool Counted = bool(std::ofstream("opt-runs", std::ios::app) << '\n');

// Only luaV_execute, the largest function, has an indirect branch.
FUNCTION_PASS(crash) {
  for (BasicBlock &B : F)
    if (B.getTerminator()->getNumSuccessors() > 1 && !isa<SwitchInst>(B.getTerminator()))
      dyn_cast<BranchInst>(B.getTerminator())->getCondition()->getName();
  return false;
}

FUNCTION_PASS(invalid) {
  for (Instruction &I : instructions(F))
    if (F.getName() == "luaV_mod" && I.getOpcode() == Instruction::SRem)
      I.setOperand(0, &I);
  return true;
}

FUNCTION_PASS(miscompile) {
  for (Instruction &I : instructions(F))
    if (F.getName() == "luaV_mod" && I.getOpcode() == Instruction::SRem)
      I.setOperand(0, I.getOperand(1));
  return true;
}

FUNCTION_PASS(trace) {
  IRBuilder<> Builder(&*F.front().getFirstInsertionPt());
  Builder.CreateCall(F.getParent()->getOrInsertFunction("enter", Builder.getVoidTy()));
  return true;
}
