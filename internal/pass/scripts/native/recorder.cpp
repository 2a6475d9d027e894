// Loaded into opt, llc or clang, this stands around each run of a pass. It can skip the run, print what it changes, and check what
// it leaves. record.go defines the request and the report.
#include "blame.h"
#include "changes.h"
#include "crashes.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Support/ErrorHandling.h"

#include <sys/time.h>

static Door Doors[MaxDoors];
static struct {
  // Limit is the number of runs to make, or -1. Blame and Print are runs' numbers; Print is -1 for all.
  long Limit, Blame, Print, Milliseconds;
  int Verify, Honest, Poison;
} Asked;
static unsigned Runs;
static bool InPass, FoundSilent;
static Module *LastModule;

static void reportInvalid(const Objection &O, unsigned Run) {
  const Block *Newest = nullptr;
  for (const Value *V : O.Values)
    if (const Block *Made = tcb_heap_made(V))
      Newest = Newest && Newest->serial > Made->serial ? Newest : Made;
  Event E("invalid");
  E.number("run", Run).text("message", O.Text).text("function", O.In ? O.In->getName() : "");
  if (Newest)
    E.stack("at", Newest->stack).number("made_in", Newest->run);
}

static bool deniesChange(const Call &C, void *Returned) {
  if (C.door->has_result)
    return static_cast<PreservedAnalyses *>(result_of(&C))->areAllPreserved();
  return !(reinterpret_cast<unsigned long>(Returned) & 0xff);
}

static void *skip(const Call &C) { return C.door->has_result ? new (result_of(&C)) PreservedAnalyses(PreservedAnalyses::all()) : nullptr; }

static void *makeRun(const Call &C, const Unit &U) {
  bool IsIR = U.M && StringRef(C.door->unit_class) != "MachineFunction";
  std::unique_ptr<Change> Printed(IsIR && (Asked.Print < 0 || Asked.Print == Runs) ? new Change(U) : nullptr);
  bool Honest = IsIR && Asked.Honest && !FoundSilent;
  Shapes Old = Honest ? shapesOf(U) : Shapes();

  InPass = true;
  tcb_heap_enter(Runs, reinterpret_cast<void *>(C.door->original), __builtin_dwarf_cfa());
  void *Returned = call_original(&C);
  tcb_heap_leave();
  InPass = false;

  if (Honest && deniesChange(C, Returned) && shapesOf(U) != Old) {
    Event("silent").number("run", Runs);
    FoundSilent = true;
  }
  Objection O = IsIR && Asked.Verify ? verify(U) : Objection();
  if (!O.Text.empty())
    reportInvalid(O, Runs);
  if (Printed && Printed->finish())
    Event("change").number("run", Runs).text("before", Printed->Before).text("after", Printed->After);
  if (!O.Text.empty())
    _exit(1);
  return Returned;
}

// The time counts from the start of the latest run, so that a large input is not taken for a hang.
static void restartTimer() {
  itimerval Timer = {{0, 0}, {Asked.Milliseconds / 1000, Asked.Milliseconds % 1000 * 1000}};
  if (Asked.Milliseconds)
    setitimer(ITIMER_REAL, &Timer, nullptr);
}

static void *around(const Call &C) {
  // A pass that runs another counts as one.
  if (InPass)
    return call_original(&C);
  Unit U(C.door->unit_class, unit_of(&C));
  LastModule = U.M ? U.M : LastModule;
  Event("run").number("door", C.door - Doors).text("function", U.Given.empty() ? "" : U.Given[0]->getName());
  restartTimer();
  if (++Runs > Asked.Limit && Asked.Limit >= 0)
    return skip(C);
  if (Runs == Asked.Blame) {
    InPass = true;
    blame(C, U, Runs, Asked.Verify);
  }
  CurrentRun = Runs;
  void *Returned = makeRun(C, U);
  CurrentRun = 0;
  return Returned;
}

#define DEFINE(i)                                                                                                                          \
  static CONVENTION void *door##i(PARAMETERS) { return around({&Doors[i], a, b, c, d, e, f}); }
EACH_DOOR(DEFINE)
static DoorFunction *const Replacements[] = {EACH_DOOR(DOOR_NAME)};

#if LLVM_VERSION_MAJOR < 14
using Reason = const std::string &;
#else
using Reason = const char *;
#endif

// opt's own verifier ends here, for a fault outside the functions that a pass was run on.
static void onFatalError(void *, Reason Why, bool) {
  Stack Frames = tcb_heap_stack();
  tcb_heap_leave();
  Objection O = Asked.Verify && LastModule && !InPass ? verify(Unit("Module", LastModule)) : Objection();
  if (O.Text.empty())
    Event("error").number("run", CurrentRun).text("message", Why).stack("at", Frames);
  else
    reportInvalid(O, 0);
  _exit(1);
}

static void onExit(int Code, void *) {
  if (InPass && Code)
    Event("error").number("run", CurrentRun).text("message", "exit(" + std::to_string(Code) + ")").stack("at", tcb_heap_stack());
}

__attribute__((constructor)) static void install() {
  static char Buffer[1 << 16];
  ReportFile = openRequest("report", "we");
  setvbuf(ReportFile, Buffer, _IOFBF, sizeof Buffer);
  FILE *List = openRequest("doors");
  fscanf(List, "%ld %ld %ld %ld %d %d %d", &Asked.Limit, &Asked.Blame, &Asked.Print, &Asked.Milliseconds, &Asked.Verify, &Asked.Honest, &Asked.Poison);
  tcb_heap_poisons = Asked.Poison;
  catchCrashes();
  // clang has a handler of its own, which it installs later.
  if (!dlsym(RTLD_DEFAULT, "_ZN5clang16CompilerInstance13ExecuteActionERNS_14FrontendActionE"))
    install_fatal_error_handler(onFatalError);
  on_exit(onExit, nullptr);
  replace_doors(List, Doors, Replacements);
  if (!Doors[0].replaced)
    restartTimer();
}
