// Tells whether IR has changed, and which of its values the verifier objects to.
#pragma once
#include "units.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

// Hashes with no allocation, and the same in a child process.
struct Hash {
  unsigned long Sum = 1;
  Hash &operator<<(unsigned long Word) { return Sum = (Sum ^ Word) * 0x9e3779b97f4a7c15 + (Sum >> 29), *this; }
  Hash &operator<<(const void *Object) { return *this << reinterpret_cast<unsigned long>(Object); }
  Hash &operator<<(unsigned Number) { return *this << static_cast<unsigned long>(Number); }
};

// What the verifier checks of an instruction.
static Hash structureOf(const Instruction *I) {
  Hash H;
  H << I->getType() << I->getParent();
  for (const Use &Operand : I->operands())
    H << Operand.get();
  if (auto *Compare = dyn_cast<CmpInst>(I))
    H << unsigned(Compare->getPredicate());
  if (auto *Phi = dyn_cast<PHINode>(I))
    for (const BasicBlock *From : Phi->blocks())
      H << From;
  if (auto *Address = dyn_cast<GetElementPtrInst>(I))
    H << Address->getSourceElementType();
  if (auto *Alloca = dyn_cast<AllocaInst>(I))
    H << Alloca->getAllocatedType();
  if (auto *Load = dyn_cast<LoadInst>(I))
    H << unsigned(Load->isVolatile()) << unsigned(Load->getOrdering());
  if (auto *Store = dyn_cast<StoreInst>(I))
    H << unsigned(Store->isVolatile()) << unsigned(Store->getOrdering());
  if (auto *Call = dyn_cast<CallBase>(I))
    H << Call->getFunctionType() << unsigned(Call->getCallingConv());
  if (auto *Call = dyn_cast<CallInst>(I))
    H << unsigned(Call->getTailCallKind());
#if LLVM_VERSION_MAJOR >= 11
  if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(I))
    H << Shuffle->getShuffleMaskForBitcode();
#endif
  return H;
}

// What analyses can see of an instruction, a block or a function. LLVM's own passes change names, metadata, attributes and
// alignments without reporting that, so those are not part of it.
static unsigned long shapeOf(const Value *V) {
  Hash H;
  if (auto *I = dyn_cast<Instruction>(V)) {
    H = structureOf(I) << I->getRawSubclassOptionalData();
  } else if (auto *B = dyn_cast<BasicBlock>(V)) {
    for (const Instruction &I : *B)
      H << &I;
  } else if (auto *F = dyn_cast<Function>(V)) {
    for (const BasicBlock &B : *F)
      H << &B;
  }
  return H.Sum;
}

using Shapes = std::vector<std::pair<const Value *, unsigned long>>;

static Shapes shapesOf(const Unit &U) {
  Shapes All;
  for (const Function *F : U.definitions()) {
    All.emplace_back(F, shapeOf(F));
    for (const BasicBlock &B : *F) {
      All.emplace_back(&B, shapeOf(&B));
      for (const Instruction &I : B)
        All.emplace_back(&I, shapeOf(&I));
    }
  }
  return All;
}

// The verifier's first objection.
struct Objection {
  // Text is empty if the IR is valid. In is null if the fault is in no function.
  std::string Text;
  const Function *In = nullptr;
  std::vector<const Value *> Values;
};

// The verifier follows each message, which starts with a capital, by the values that it is about.
static std::string firstMessage(StringRef All) {
  size_t End = 0;
  while ((End = All.find('\n', End + 1)) < All.size() - 1 && !isupper(All[End + 1])) {
  }
  return All.take_front(End).str() + "\n";
}

static void findValues(Objection &O, const Module &M) {
  ModuleSlotTracker Slots(&M);
  auto AddIfNamed = [&](const Value &V) {
    std::string Text = "\n";
    raw_string_ostream OS(Text);
    if (isa<Instruction>(V))
      V.print(OS, Slots);
    else
      V.printAsOperand(OS, /*PrintType=*/true, Slots);
    // The numbers of attributes and metadata depend on what else was printed.
    size_t Numbers = std::min(OS.str().find(") #"), Text.find(", !"));
    if (O.Text.find(Numbers == std::string::npos ? Text + "\n" : Text.substr(0, Numbers)) != std::string::npos)
      O.Values.push_back(&V);
  };
  if (O.In) {
    Slots.incorporateFunction(*O.In);
    for (const BasicBlock &B : *O.In) {
      AddIfNamed(B);
      for (const Instruction &I : B)
        AddIfNamed(I);
    }
  }
  if (O.Values.empty())
    for (const GlobalValue &G : M.global_values())
      AddIfNamed(G);
}

// The verifier crashes on most of these.
static bool findLooseOperand(const Function &F, Objection &O) {
  for (const BasicBlock &B : F)
    for (const Instruction &I : B)
      for (const Value *Operand : I.operand_values())
        if (Operand && isa<Instruction>(Operand) && !cast<Instruction>(Operand)->getParent()) {
          raw_string_ostream(O.Text) << "An operand was never inserted into a block, or has been removed from it!\n" << I << '\n';
          O.In = &F, O.Values = {Operand, &I};
          return true;
        }
  return false;
}

static Objection verify(const Unit &U) {
  Objection O;
  for (const Function *F : U.definitions())
    if (findLooseOperand(*F, O))
      return O;
  raw_string_ostream OS(O.Text);
  for (const Function *F : U.definitions())
    if (!O.In && verifyFunction(*F, &OS))
      O.In = F;
  if (O.In || (U.IsModule && verifyModule(*U.M, &OS))) {
    O.Text = firstMessage(OS.str());
    findValues(O, *U.M);
  }
  return O;
}
