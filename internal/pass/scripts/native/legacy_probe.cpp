// Reports a plugin's legacy passes: name, level and the address of the function that runs each.
#include "probe.h"

#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Pass.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Analysis/LoopPass.h"

#include <cstring>

using namespace llvm;

// The override of a virtual method, by the Itanium ABI. x86 marks a virtual offset in its low bit, and Arm does not.
template <typename Method> static const void *overrideOf(Pass *P, Method M) {
  unsigned long Offset;
  std::memcpy(&Offset, &M, sizeof Offset);
  return (*reinterpret_cast<const void ***>(P))[Offset / sizeof(void *)];
}

namespace {
struct Lister : Probe, PassRegistrationListener {
  void passEnumerate(const PassInfo *Info) override {
    if (!offset(Info->getTypeInfo()) || !Info->getNormalCtor() || Info->getPassArgument().empty())
      return;
    Pass *P = Info->createPass();
    const char *Level = "other";
    const void *Entry = nullptr;
    switch (P->getPassKind()) {
    case PT_Module:
      Level = "module", Entry = overrideOf(P, &ModulePass::runOnModule);
      break;
    case PT_CallGraphSCC:
      Level = "cgscc", Entry = overrideOf(P, &CallGraphSCCPass::runOnSCC);
      break;
    case PT_Function:
      Level = "function", Entry = overrideOf(P, &FunctionPass::runOnFunction);
      break;
    case PT_Loop:
      Level = "loop", Entry = overrideOf(P, &LoopPass::runOnLoop);
      break;
    default:
      break;
    }
    Report << Info->getPassArgument().str() << '\t' << Level << '\t' << offset(Entry) << '\n';
  }
};
} // namespace

__attribute__((constructor)) static void probe() { Lister().enumeratePasses(); }
