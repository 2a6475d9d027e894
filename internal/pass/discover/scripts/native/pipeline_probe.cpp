// Reports which names a plugin's callbacks accept and which pipelines it hooks, or with no plugin which names are LLVM's own.
#include "probe.h"

#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

// The passes that a manager holds. No manager is ever destroyed, since the process ends in a moment.
using Held = std::vector<std::pair<const void *, std::string>>;
template <typename List> static Held listed(const List &Passes, Held All = {}) {
  for (const auto &Pass : Passes)
    All.emplace_back(*reinterpret_cast<void *const *>(Pass.get()), Pass->name().str());
  return All;
}
#if LLVM_VERSION_MAJOR >= 12
static Held heldBy(LoopPassManager &Loops) { return listed(Loops.LoopNestPasses, listed(Loops.LoopPasses)); }
#endif
template <typename Manager> static Held heldBy(Manager &Passes) { return listed(Passes.Passes); }

template <typename Manager, typename Callbacks> static bool accepts(Callbacks &All, StringRef Name, Held &Added) {
  auto *Passes = new Manager();
  for (auto &Callback : All)
    if (Callback(Name, *Passes, {}))
      return Added = heldBy(*Passes), true;
  return false;
}

static const char *levelOf(PassBuilder &Builder, StringRef Name, Held &Added) {
  return accepts<ModulePassManager>(Builder.ModulePipelineParsingCallbacks, Name, Added)       ? "module"
         : accepts<CGSCCPassManager>(Builder.CGSCCPipelineParsingCallbacks, Name, Added)       ? "cgscc"
         : accepts<FunctionPassManager>(Builder.FunctionPipelineParsingCallbacks, Name, Added) ? "function"
         : accepts<LoopPassManager>(Builder.LoopPipelineParsingCallbacks, Name, Added)         ? "loop"
                                                                                               : nullptr;
}

// Whether a manager runs its passes on its own unit. A loop nest is another class than a loop.
#if LLVM_VERSION_MAJOR >= 12
static bool passesOwnUnit(LoopPassManager &Loops) { return Loops.LoopNestPasses.empty(); }
#endif
template <typename Manager> static bool passesOwnUnit(Manager &) { return true; }

// Reports a name that LLVM has at a level, with the class that it stands for and the place of its model's run, which follows
// the two destructors in the vtable. A manager may also take the passes of the levels within it.
template <typename Manager> static void reportBuiltin(Probe &P, PassBuilder &Plain, const char *Level, const std::string &Name) {
  auto *Passes = new Manager();
  if (errorToBool(Plain.parsePassPipeline(*new ModulePassManager(), Level + ("(" + Name + ")"))))
    return;
  if (errorToBool(Plain.parsePassPipeline(*Passes, Name)) || heldBy(*Passes).empty())
    return P.report("llvm", Name, Level, "");
  auto First = heldBy(*Passes)[0];
  Probe::Place Run = passesOwnUnit(*Passes) ? P.locate(static_cast<const void *const *>(First.first)[2]) : Probe::Place();
  P.report("llvm", Name, Level, First.second, Run.Library, Run.Address);
}

// Each version has its own extension points.
#define HOOKED(Point)                                                                                                                      \
  template <typename T> static auto hooks##Point(T &Builder, int) -> decltype(!Builder.Point##EPCallbacks.empty()) {                      \
    return !Builder.Point##EPCallbacks.empty();                                                                                            \
  }                                                                                                                                        \
  template <typename T> static bool hooks##Point(T &, long) { return false; }
#define DEFAULT_POINTS(X)                                                                                                                  \
  X(Peephole) X(LateLoopOptimizations) X(LoopOptimizerEnd) X(ScalarOptimizerLate) X(CGSCCOptimizerLate) X(VectorizerStart) X(VectorizerEnd) \
  X(OptimizerEarly) X(OptimizerLast) X(PipelineStart) X(PipelineEarlySimplification)
#define LTO_POINTS(X) X(FullLinkTimeOptimizationEarly) X(FullLinkTimeOptimizationLast)
#define OR_HOOKED(Point) || hooks##Point(Builder, 0)
DEFAULT_POINTS(HOOKED)
LTO_POINTS(HOOKED)

#if LLVM_VERSION_MAJOR >= 14
static std::string passesOf(PassBuilder &Builder, const char *Pipeline) {
  std::string Text;
  raw_string_ostream OS(Text);
  auto *Passes = new ModulePassManager();
  if (!errorToBool(Builder.parsePassPipeline(*Passes, Pipeline)))
    Passes->printPipeline(OS, [](StringRef Class) { return Class; });
  return OS.str();
}
#endif

__attribute__((constructor)) static void probe() {
  PassBuilder Builder, Plain;
  Probe P;
  if (!P.Plugin) {
    for (const std::string &Name : Probe::request("asked")) {
      reportBuiltin<ModulePassManager>(P, Plain, "module", Name);
      reportBuiltin<CGSCCPassManager>(P, Plain, "cgscc", Name);
      reportBuiltin<FunctionPassManager>(P, Plain, "function", Name);
      reportBuiltin<LoopPassManager>(P, Plain, "loop", Name);
    }
    return P.loaded();
  }
  PassPluginLibraryInfo Info = reinterpret_cast<PassPluginLibraryInfo (*)()>(dlsym(P.Plugin, "llvmGetPassPluginInfo"))();
  if (Info.APIVersion != LLVM_PLUGIN_API_VERSION) {
    std::fprintf(stderr, "it has plugin API version %u, and opt has %u\n", Info.APIVersion, LLVM_PLUGIN_API_VERSION);
    _exit(1);
  }
  if (Info.RegisterPassBuilderCallbacks)
    Info.RegisterPassBuilderCallbacks(Builder);
  if (Builder.ModulePipelineParsingCallbacks.size() + Builder.CGSCCPipelineParsingCallbacks.size() +
      Builder.FunctionPipelineParsingCallbacks.size() + Builder.LoopPipelineParsingCallbacks.size())
    P.report("parses");

  std::vector<std::string> Names = Probe::request("asked");
  Held Added;
  // A callback that ignores the name would accept every candidate.
  if (Names.empty() && !levelOf(Builder, "tcb-no-such-pass", Added))
    Names = Probe::request("candidates");
  Names.push_back(Info.PluginName ? Info.PluginName : "pass");
  for (const std::string &Name : Names)
    if (const char *Level = levelOf(Builder, Name, Added)) {
      P.report("pass", Name, Level, !errorToBool(Plain.parsePassPipeline(*new ModulePassManager(), Name)));
      for (const auto &Pass : Added)
        P.report("adds", Name, P.inPlugin(Pass.first) ? P.locate(Pass.first).Address : 0);
    }

  bool Default = false DEFAULT_POINTS(OR_HOOKED), LTO = false LTO_POINTS(OR_HOOKED);
  if (Default || LTO)
    P.report("may-hook", Default ? "default<O2>" : "lto<O2>");
  P.loaded();
#if LLVM_VERSION_MAJOR >= 14
  // A callback may add its pass at some levels only.
  for (const char *Pipeline : {"default<O2>", "default<O0>", "default<O3>", "lto<O2>"})
    if ((Default || LTO) && passesOf(Builder, Pipeline) != passesOf(Plain, Pipeline))
      return P.report("hook", Pipeline);
#endif
}
