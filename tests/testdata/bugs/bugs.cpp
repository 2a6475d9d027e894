// Passes with one bug each, for program.c. A comment "NAME: KIND FUNCTION" marks the line that tcb must name, and "NAME erases"
// the line that erased what is used. The function is "-" where a module pass gives none. With a kind in brackets, only --sanitize finds it.
#include "registry.h"

static Instruction *first(Function &F, unsigned Opcode) {
  for (Instruction &I : instructions(F))
    if (I.getOpcode() == Opcode)
      return &I;
  return nullptr;
}

static Instruction *in(Function &F, StringRef Name, unsigned Opcode) { return F.getName() == Name ? first(F, Opcode) : nullptr; }

static size_t nameLength(CallInst *Call) {
  return Call->getCalledFunction()->getName().size(); // callee: crash apply
}

FUNCTION_PASS(callee) {
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I))
      nameLength(Call);
  return false;
}

FUNCTION_PASS(cast) {
  if (Instruction *Product = in(F, "square", Instruction::Mul))
    return cast<ConstantInt>(Product->getOperand(1))->isZero(); // cast: crash square
  return false;
}

MODULE_PASS(missing) {
  return M.getFunction("absent")->front().empty(); // missing: crash -
}

LOOP_PASS(parent) {
  return L.getParentLoop()->getHeader()->empty(); // parent: crash total
}

SCC_PASS(callback) {
  static void (*volatile Hook)(Function &);
  if (F.getName() == "half")
    Hook(F); // callback: crash half
  return false;
}

FUNCTION_PASS(refuse) {
  if (in(F, "pick", Instruction::ICmp))
    report_fatal_error("comparisons are not supported"); // refuse: fatal-error pick
  return false;
}

FUNCTION_PASS(late) {
  Instruction *Product = in(F, "square", Instruction::Mul);
  if (!Product)
    return false;
  IRBuilder<> Builder(Product->getParent()->getTerminator());
  Value *Sum = Builder.CreateAdd(Product->getOperand(1), Builder.getInt32(1), "late");
  Product->setOperand(1, Sum); // late: invalid-ir square
  Builder.CreateXor(F.arg_begin(), Builder.getInt32(7), "harmless"), Product->setHasNoSignedWrap(false);
  return true;
}

FUNCTION_PASS(self) {
  Instruction *Product = in(F, "square", Instruction::Mul);
  if (!Product)
    return false;
  Value *Twice = IRBuilder<>(Product->getNextNode()).CreateShl(Product, 1);
  Product->replaceAllUsesWith(Twice); // self: invalid-ir square
  return true;
}

FUNCTION_PASS(open) {
  if (F.getName() != "half")
    return false;
  BasicBlock *Extra = BasicBlock::Create(F.getContext(), "extra", &F); // open: invalid-ir half
  IRBuilder<>(Extra).CreateAlloca(F.getReturnType());
  return true;
}

FUNCTION_PASS(split) {
  Instruction *Division = in(F, "half", Instruction::SDiv);
  if (!Division)
    return false;
  BasicBlock *Head = Division->getParent(), *Rest = Head->splitBasicBlock(Division);
  IRBuilder<>(Head).CreateBr(Rest); // split: invalid-ir half
  return true;
}

FUNCTION_PASS(edge) {
  Instruction *Phi = in(F, "pick", Instruction::PHI);
  if (!Phi)
    return false;
  F.front().getTerminator()->setSuccessor(0, Phi->getParent()); // edge: invalid-ir pick
  return true;
}

FUNCTION_PASS(front) {
  Instruction *Phi = in(F, "pick", Instruction::PHI);
  if (!Phi)
    return false;
  IRBuilder<> Builder(Phi);
  Builder.CreateAlloca(Builder.getInt32Ty()); // front: invalid-ir pick
  return true;
}

LOOP_PASS(hoist) {
  for (BasicBlock *B : L.blocks())
    for (Instruction &I : *B)
      if (I.getOpcode() == Instruction::Mul) {
        I.moveAfter(&L.getLoopPreheader()->front()); // hoist: invalid-ir total
        return true;
      }
  return false;
}

SCC_PASS(result) {
  Instruction *Return = in(F, "square", Instruction::Ret);
  if (!Return)
    return false;
  IRBuilder<> Builder(Return);
  Builder.CreateRetVoid(); // result: invalid-ir square
  Return->eraseFromParent();
  return true;
}

MODULE_PASS(foreign) {
  Instruction *Division = first(*M.getFunction("half"), Instruction::SDiv);
  Value *Other = M.getFunction("square")->arg_begin();
  Division->setOperand(0, Other); // foreign: invalid-ir half
  return true;
}

MODULE_PASS(global) {
  Type *Counter = Type::getInt32Ty(M.getContext());
  new GlobalVariable(M, Counter, false, GlobalValue::InternalLinkage, nullptr, "counter"); // global: invalid-ir -
  return true;
}

FUNCTION_PASS(iterate) {
  if (F.getName() != "square")
    return false;
  for (Instruction &I : F.front())
    if (isa<StoreInst>(I)) // iterate: use-after-free square
      I.eraseFromParent(); // iterate erases
  return true;
}

FUNCTION_PASS(opcode) {
  Instruction *Store = in(F, "half", Instruction::Store);
  if (!Store)
    return false;
  Store->eraseFromParent(); // opcode erases
  return Store->getOpcode() != 0; // opcode: (use-after-free) half
}

MODULE_PASS(twice) {
  Instruction *Store = first(*M.getFunction("half"), Instruction::Store);
  Store->eraseFromParent(); // twice erases
  Store->eraseFromParent(); // twice: use-after-free -
  return true;
}

LOOP_PASS(name) {
  Instruction *Extra = IRBuilder<>(L.getHeader()->getTerminator()).CreateAlloca(Type::getInt8Ty(L.getHeader()->getContext()), nullptr, "extra");
  Extra->eraseFromParent(); // name erases
  return Extra->getNumUses() < 2; // name: (use-after-free) total
}

FUNCTION_PASS(grow) {
  std::vector<BasicBlock *> Work = {&F.front()};
  BasicBlock *&Head = Work.front();
  if (F.getName() == "pick")
    Work.resize(100); // grow erases
  return Head == &F.back() && false; // grow: (use-after-free) pick
}

FUNCTION_PASS(past) {
  std::vector<int> Counts(F.size());
  if (F.getName() == "total")
    return Counts.data()[F.size()] < 0 && false; // past: (bad-access) total
  return false;
}

FUNCTION_PASS(quiet) {
  if (Instruction *Product = in(F, "square", Instruction::Mul))
    Product->setOperand(1, ConstantInt::get(Product->getType(), 2)); // quiet: (silent-change) square
  return false;
}

MODULE_PASS(drop) {
  Function &Half = *M.getFunction("half");
  first(Half, Instruction::Store)->eraseFromParent(); // drop: (silent-change) -
  return false;
}

// These are silently wrong for a negative number, and tcb pass bisect must name the function.
static bool shift(BasicBlock &B) {
  bool Changed = false;
  for (Instruction &I : make_early_inc_range(B)) {
    auto *By = I.getOpcode() == Instruction::SDiv ? dyn_cast<ConstantInt>(I.getOperand(1)) : nullptr;
    if (By && By->getValue().isPowerOf2()) {
      ReplaceInstWithInst(&I, BinaryOperator::CreateAShr(I.getOperand(0), ConstantInt::get(I.getType(), By->getValue().logBase2())));
      Changed = true;
    }
  }
  return Changed;
}

static bool shift(Function &F) { return count_if(F, [](BasicBlock &B) { return shift(B); }); }

FUNCTION_PASS(shift) { return shift(F); } // shift: miscompile half
SCC_PASS(shiftscc) { return shift(F); } // shiftscc: miscompile half
MODULE_PASS(shiftall) { return count_if(M, [](Function &F) { return shift(F); }); } // shiftall: miscompile half

LOOP_PASS(bound) { // bound: miscompile total
  for (Instruction &I : *L.getHeader())
    if (auto *Compare = dyn_cast<ICmpInst>(&I))
      Compare->setPredicate(CmpInst::ICMP_SLE);
  return true;
}

// This one is for tcb pass reduce.
FUNCTION_PASS(spin) {
  while (in(F, "pick", Instruction::ICmp))
    first(F, Instruction::ICmp)->setName("again");
  return true;
}

// The parameters are rightly swapped in the function and in its call, and neither change works without the other.
MODULE_PASS(swap) { // swap: miscompile half
  Function &Less = *M.getFunction("less");
  first(Less, Instruction::Store)->setOperand(0, Less.arg_begin() + 1);
  first(Less, Instruction::Store)->getNextNode()->setOperand(0, Less.arg_begin());
  auto *Call = cast<CallInst>(Less.user_back());
  Value *Left = Call->getArgOperand(0);
  Call->setArgOperand(0, Call->getArgOperand(1));
  Call->setArgOperand(1, Left);
  return shift(*M.getFunction("half"));
}

FUNCTION_PASS(loose) {
  Instruction *Division = in(F, "half", Instruction::SDiv);
  if (Division)
    Division->removeFromParent(); // loose: invalid-ir half
  return Division;
}

FUNCTION_PASS(touch) {
  if (Instruction *Load = in(F, "half", Instruction::Load))
    cast<LoadInst>(Load)->setVolatile(true); // touch: (silent-change) half
  return false;
}

// This one is for --diff.
FUNCTION_PASS(mark) {
  F.addFnAttr("marked");
  F.getParent()->global_begin()->setConstant(false);
  return true;
}
