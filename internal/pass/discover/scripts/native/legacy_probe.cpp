// Reports a plugin's legacy passes and hooks, and which of the asked names are LLVM's own.
#include "probe.h"

#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#if LLVM_VERSION_MAJOR <= 15
#include "llvm/Transforms/IPO/PassManagerBuilder.h"
#endif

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
  // The level of a pass, and the function that runs it.
  std::pair<const char *, const void *> entryOf(Pass *P) {
    switch (P->getPassKind()) {
    case PT_Module:
      return {"module", overrideOf(P, &ModulePass::runOnModule)};
    case PT_CallGraphSCC:
      return {"cgscc", overrideOf(P, &CallGraphSCCPass::runOnSCC)};
    case PT_Loop:
      return {"loop", overrideOf(P, &LoopPass::runOnLoop)};
    case PT_Function:
      // Only a machine pass leaves this to its base, whose address tells it apart without RTTI.
      if (overrideOf(P, &FunctionPass::runOnFunction) == dlsym(RTLD_DEFAULT, "_ZN4llvm19MachineFunctionPass13runOnFunctionERNS_8FunctionE") &&
          overrideOf(P, &FunctionPass::runOnFunction))
        return {"machine", overrideOf(P, &MachineFunctionPass::runOnMachineFunction)};
      return {"function", overrideOf(P, &FunctionPass::runOnFunction)};
    default:
      return {"other", nullptr};
    }
  }

  void describe(const char *Kind, const std::string &Name, Pass *P) {
    auto Entry = entryOf(P);
    Place At = locate(Entry.second);
    report(Kind, Name, Entry.first, inPlugin(Entry.second) ? "plugin" : At.Library, At.Address, At.Symbol);
  }

  std::vector<std::pair<std::string, Pass *>> Own;

  void passEnumerate(const PassInfo *Info) override {
    if (!inPlugin(Info->getTypeInfo()) || !Info->getNormalCtor() || Info->getPassArgument().empty())
      return;
    Own.emplace_back(Info->getPassArgument().str(), Info->createPass());
    describe("pass", Own.back().first, Own.back().second);
  }

  void reportUnregistered(const std::string &Name, Pass *P) {
    AnalysisUsage Usage;
    P->getAnalysisUsage(Usage);
    for (AnalysisID Required : Usage.getRequiredSet())
      if (!PassRegistry::getPassRegistry()->getPassInfo(Required))
        report("unregistered", Name, locate(Required).Library, locate(Required).Address, locate(Required).Symbol);
  }

  void reportHooks();
};

#if LLVM_VERSION_MAJOR <= 15
// Takes the place of a pass manager, and reports the plugin's passes among those that it is given.
struct Recorder : legacy::FunctionPassManager {
  Lister &To;
  const char *Kind, *Pipeline;
  Recorder(Lister &To, const char *Kind, const char *Pipeline)
      : FunctionPassManager(new Module("", *new LLVMContext())), To(To), Kind(Kind), Pipeline(Pipeline) {}
  void add(Pass *P) override {
    if (To.inPlugin(*reinterpret_cast<void **>(P)))
      To.describe(Kind, Pipeline, P);
  }
};

void Lister::reportHooks() {
  for (const char *Pipeline : {"default<O2>", "default<O0>", "default<O3>"}) {
    auto *Builder = new PassManagerBuilder();
    Builder->OptLevel = Pipeline[9] - '0';
    Builder->populateFunctionPassManager(*new Recorder(*this, "early", Pipeline));
    Builder->populateModulePassManager(*new Recorder(*this, "hook", Pipeline));
  }
#if LLVM_VERSION_MAJOR <= 14
  (new PassManagerBuilder())->populateLTOPassManager(*new Recorder(*this, "hook", "lto<O2>"));
#endif
}
#else
void Lister::reportHooks() {}
#endif
} // namespace

__attribute__((constructor)) static void probe() {
  Lister L;
  L.enumeratePasses();
  std::vector<const PassInfo *> Builtin;
  for (const std::string &Name : Probe::request("asked"))
    if (const PassInfo *Info = PassRegistry::getPassRegistry()->getPassInfo(Name)) {
      L.report("llvm", Name, "other", "", 0, "");
      Builtin.push_back(Info);
    }
  L.loaded();
  for (const PassInfo *Info : Builtin)
    if (Info->getNormalCtor())
      L.describe("llvm", Info->getPassArgument().str(), Info->createPass());
  for (auto &Named : L.Own)
    L.reportUnregistered(Named.first, Named.second);
  if (L.Plugin)
    L.reportHooks();
}
