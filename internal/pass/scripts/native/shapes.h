// Tells whether IR has changed, and which of its values the verifier objects to.
#pragma once
#include "units.h"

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

// What analyses can see of an instruction, a block or a function. Names, metadata and attributes are not part of it.
static unsigned long shapeOf(const Value *V) {
  Hash H;
  H << V->getType();
  if (auto *I = dyn_cast<Instruction>(V)) {
    H << I->getParent() << I->getRawSubclassOptionalData();
    for (const Use &Operand : I->operands())
      H << Operand.get();
    if (auto *Compare = dyn_cast<CmpInst>(I))
      H << static_cast<unsigned>(Compare->getPredicate());
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (const BasicBlock *From : Phi->blocks())
        H << From;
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

static Objection verify(const Unit &U) {
  Objection O;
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
