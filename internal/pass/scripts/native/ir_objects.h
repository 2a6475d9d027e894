// The kinds of object that a debugger can have printed.
#pragma once
#include "units.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/raw_ostream.h"

// The real headers are slow to compile, and these functions are the same in every version.
namespace llvm {
class SlotIndexes;
class TargetInstrInfo;
class MachineFunction {
public:
  StringRef getName() const;
  void print(raw_ostream &, const SlotIndexes * = nullptr) const;
};
class MachineInstr {
public:
  void print(raw_ostream &, bool IsStandalone = true, bool SkipOpers = false, bool SkipDebugLoc = false, bool AddNewLine = true,
             const TargetInstrInfo * = nullptr) const;
};
class SCEV {
public:
  void print(raw_ostream &) const;
};
} // namespace llvm

using namespace llvm;

// In the order of KINDS in ir_kinds.py.
enum Kind { AValue, AType, AModule, AMetadata, ALoop, ALegacySCC, AnSCC, AMachineFunction, AMachineInstr, ASCEV };

static std::vector<Function *> functionsOf(Kind K, const void *Object) {
  if (K != AValue)
    return functionsIn(K == ALoop ? "Loop" : K == ALegacySCC ? "CallGraphSCC" : K == AnSCC ? "LazyCallGraph::SCC" : "", Object);
  std::vector<Function *> Functions;
  auto *V = static_cast<Value *>(const_cast<void *>(Object));
  if (auto *I = dyn_cast_or_null<Instruction>(V))
    V = I->getParent();
  if (auto *Block = dyn_cast_or_null<BasicBlock>(V))
    V = Block->getParent();
  if (auto *A = dyn_cast_or_null<Argument>(V))
    V = A->getParent();
  if (auto *F = dyn_cast_or_null<Function>(V))
    Functions.push_back(F);
  return Functions;
}

static std::vector<StringRef> namesOf(Kind K, const void *Object) {
  std::vector<StringRef> Names;
  if (K == AMachineFunction)
    Names.push_back(static_cast<const MachineFunction *>(Object)->getName());
  for (const Function *F : functionsOf(K, Object))
    Names.push_back(F->getName());
  return Names;
}

static void printNames(raw_ostream &OS, Kind K, const void *Object) {
  for (StringRef Name : namesOf(K, Object))
    OS << Name << '\n';
}

// Garbage can print as something without a crash. A real context has types that point back to it.
static bool hasContext(Kind K, const void *Object) {
  if (K == ALoop)
    return hasContext(AValue, static_cast<const Loop *>(Object)->getHeader());
  if (K != AValue && K != AType && K != AModule)
    return true;
  LLVMContext &Context = K == AValue  ? static_cast<const Value *>(Object)->getContext()
                         : K == AType ? static_cast<const Type *>(Object)->getContext()
                                      : static_cast<const Module *>(Object)->getContext();
  return &Type::getVoidTy(Context)->getContext() == &Context;
}

static void printIR(raw_ostream &OS, Kind K, const void *Object) {
  switch (K) {
  case AValue:
    return static_cast<const Value *>(Object)->print(OS, /*IsForDebug=*/true);
  case AType:
    return static_cast<const Type *>(Object)->print(OS, /*IsForDebug=*/true);
  case AModule:
    return static_cast<const Module *>(Object)->print(OS, nullptr);
  case AMetadata:
    return static_cast<const Metadata *>(Object)->print(OS);
  case AMachineFunction:
    return static_cast<const MachineFunction *>(Object)->print(OS);
  case AMachineInstr:
    return static_cast<const MachineInstr *>(Object)->print(OS);
  case ASCEV:
    return static_cast<const SCEV *>(Object)->print(OS);
  case ALoop:
    for (const BasicBlock *Block : static_cast<const Loop *>(Object)->getBlocks())
      Block->print(OS);
    return;
  default:
    for (const Function *F : functionsOf(K, Object))
      F->print(OS);
  }
}
