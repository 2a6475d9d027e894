// Reports which of some candidate names a plugin's pipeline callbacks accept, and which of the asked names are LLVM's own, each with its level.
#include "probe.h"

#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

template <typename Manager, typename Callbacks> static bool accepts(Callbacks &All, StringRef Name) {
  for (auto &Callback : All)
    // Never destroyed, since the process ends in a moment.
    if (Callback(Name, *new Manager(), {}))
      return true;
  return false;
}

static const char *levelOf(PassBuilder &Builder, StringRef Name) {
  return accepts<ModulePassManager>(Builder.ModulePipelineParsingCallbacks, Name)       ? "module"
         : accepts<CGSCCPassManager>(Builder.CGSCCPipelineParsingCallbacks, Name)       ? "cgscc"
         : accepts<FunctionPassManager>(Builder.FunctionPipelineParsingCallbacks, Name) ? "function"
         : accepts<LoopPassManager>(Builder.LoopPipelineParsingCallbacks, Name)         ? "loop"
                                                                                        : nullptr;
}

__attribute__((constructor)) static void probe() {
  Probe P;
  PassPluginLibraryInfo Info = reinterpret_cast<PassPluginLibraryInfo (*)()>(dlsym(P.Plugin, "llvmGetPassPluginInfo"))();
  if (Info.APIVersion != LLVM_PLUGIN_API_VERSION) {
    std::fprintf(stderr, "it has plugin API version %u, and opt has %u\n", Info.APIVersion, LLVM_PLUGIN_API_VERSION);
    _exit(1);
  }
  PassBuilder Builder, Plain;
  if (Info.RegisterPassBuilderCallbacks)
    Info.RegisterPassBuilderCallbacks(Builder);

  std::vector<std::string> Names;
  // A callback that ignores the name would accept every candidate.
  if (!levelOf(Builder, "tcb-no-such-pass"))
    Names = Probe::lines("TCB_CANDIDATES");
  Names.push_back(Info.PluginName ? Info.PluginName : "pass");
  auto IsLLVMs = [&](const std::string &Level, const std::string &Name) {
    return !errorToBool(Plain.parsePassPipeline(*new ModulePassManager(), Level + "(" + Name + ")"));
  };
  for (const std::string &Name : Names)
    if (const char *Level = levelOf(Builder, Name))
      P.Report << Name << '\t' << Level << '\t' << (IsLLVMs(Level, Name) ? "both" : "plugin") << '\n';
  for (const std::string &Name : Probe::lines("TCB_ASKED"))
    for (const char *Level : {"module", "cgscc", "function", "loop"})
      if (IsLLVMs(Level, Name)) {
        P.Report << Name << '\t' << Level << "\tllvm\n";
        break;
      }
}
