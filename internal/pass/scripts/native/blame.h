// Finds the line of a pass that changes some values. A child process makes the run first, to learn which values matter. The parent
// then makes the same run with a trap on each of the user's lines, and looks at those values between two lines.
#pragma once
#include "child.h"
#include "doors.h"
#include "report.h"
#include "shapes.h"
#include "traps.h"

#include <algorithm>

// What the verifier checks of a value and of its surroundings.
static unsigned long stateOf(const Value *V) {
  Hash H;
  if (auto *B = dyn_cast<BasicBlock>(V)) {
    unsigned Terminators = count_if(*B, [](const Instruction &I) { return I.isTerminator(); });
    return (H << B->getParent() << Terminators << unsigned(!B->empty() && B->back().isTerminator())).Sum;
  }
  if (auto *G = dyn_cast<GlobalValue>(V))
    return (H << unsigned(G->getLinkage()) << unsigned(G->getVisibility()) << unsigned(G->isDeclaration())).Sum;
  auto *I = cast<Instruction>(V);
  if (isa<PHINode>(I) && I->getParent()) {
    H << unsigned(I->getPrevNode() && !isa<PHINode>(I->getPrevNode()));
    // The order of a block's uses does not matter.
    for (const User *Branch : I->getParent()->users())
      if (auto *Terminator = dyn_cast<Instruction>(Branch))
        H.Sum += (Hash() << Terminator->getParent()).Sum;
  }
  return (H << structureOf(I).Sum << I->getDebugLoc().getAsMDNode()).Sum;
}

// Values whose changes are of interest.
struct Suspects {
  enum { Max = 32 };
  struct Suspect {
    const Value *V;
    unsigned ID;
    // These are zero for a value that is older than the run.
    const void *Start;
    unsigned long Serial;

    // The user's lines may run between an object's allocation and its constructor.
    bool exists() const {
      const Block *Made = Serial ? tcb_heap_made_at(Start) : nullptr;
      return !Serial || (Made && Made->serial == Serial && V->getType() && V->getValueID() == ID);
    }
  } All[Max];
  int Count;
  bool ByShape;
  unsigned long State;
  // The line of the first change, and those of the latest, from the last.
  const char *First, *Latest[StackDepth];

  void add(const Value *V, unsigned long SerialBefore) {
    const Block *Made = Count < Max ? tcb_heap_made(V) : nullptr;
    bool IsNew = Made && Made->serial > SerialBefore;
    if (Count < Max)
      All[Count++] = {V, V->getValueID(), IsNew ? Made->start : nullptr, IsNew ? Made->serial : 0};
  }

  // Instructions of one block may also change their order.
  unsigned isBeforeNext(int Index) const {
    if (Index + 1 == Count || !All[Index + 1].exists())
      return false;
    for (auto *I = dyn_cast<Instruction>(All[Index].V); I && I->getParent(); I = I->getNextNode())
      if (I == All[Index + 1].V)
        return true;
    return false;
  }

  void look(const char *Line) {
    Hash H;
    for (int I = 0; I < Count; ++I)
      if (All[I].exists())
        ByShape ? H << shapeOf(All[I].V) : H << stateOf(All[I].V) << isBeforeNext(I);
    if (H.Sum != State && Line) {
      std::copy_backward(Latest, Latest + StackDepth - 1, Latest + StackDepth);
      First = First ? First : Line, Latest[0] = Line;
    }
    State = H.Sum;
  }
};

struct Rehearsal {
  // Named are the values that the verifier names. Changed are others, and count if none of those changes.
  Suspects Named, Changed;
};
static Rehearsal *Rehearsed;

static void rehearse(const Call &C, const Unit &U, const Shapes &Before, bool Invalid) {
  unsigned long SerialBefore = tcb_heap_serial;
  call_original(&C);
  tcb_heap_leave();
  Objection O = Invalid ? verify(U) : Objection();
  for (const Value *V : O.Values)
    Rehearsed->Named.add(V, SerialBefore);
  DenseMap<const Value *, unsigned long> Old;
  Old.insert(Before.begin(), Before.end());
  std::vector<const Value *> Changed;
  for (auto &Now : shapesOf(U)) {
    auto *I = dyn_cast<Instruction>(Now.first);
    // A value that the verifier objects to may be unchanged, if the paths to it are new.
    bool Counts = Invalid ? I && I->isTerminator() && I->getFunction() == O.In : Old.count(Now.first);
    if (Counts && Old.lookup(Now.first) != Now.second)
      Changed.push_back(Now.first);
  }
  Rehearsed->Changed.ByShape = true;
  for (const Value *V : Changed)
    Rehearsed->Changed.add(V, SerialBefore);
}

static struct Lines {
  std::vector<char *> Code;
  std::vector<Instructions> Saved;
  // The line that is running has no trap. It gets it back when the next starts.
  long Running = -1;

  void look() {
    for (Suspects *Group : {&Rehearsed->Named, &Rehearsed->Changed})
      Group->look(Running < 0 ? nullptr : Code[Running]);
  }
} *UserLines;

static void onLine(int, siginfo_t *, void *Context) {
  Lines &L = *UserLines;
  char *Code = trapped_at(Context);
  long Index = std::lower_bound(L.Code.begin(), L.Code.end(), Code) - L.Code.begin();
  if (Index == long(L.Code.size()) || L.Code[Index] != Code)
    _exit(1);
  L.look();
  if (L.Running >= 0)
    write_code(L.Code[L.Running], &trap);
  write_code(Code, &L.Saved[Index]);
  L.Running = Index;
  resume_at(Context, Code);
}

static void readLines() {
  UserLines = new Lines();
  FILE *List = openRequest("lines");
  int Plugin;
  for (unsigned long Address; fscanf(List, "%d:%lu", &Plugin, &Address) == 2;)
    UserLines->Code.push_back(tcb_heap_plugin_base(Plugin) + Address);
  std::sort(UserLines->Code.begin(), UserLines->Code.end());
  for (char *Code : UserLines->Code)
    UserLines->Saved.push_back(read_code(Code));
}

// Makes a run that leaves invalid IR, or else one that changes the IR and denies it. Reports the line, and ends the process.
[[noreturn]] static void blame(const Call &C, const Unit &U, unsigned Run, bool Invalid) {
  readLines();
  Shapes Before = shapesOf(U);
  Rehearsed = sharedWithChildren<Rehearsal>();
  tcb_heap_zeroes = true;
  tcb_heap_enter(Run, reinterpret_cast<void *>(C.door->original), __builtin_dwarf_cfa());
  inChild([&] { rehearse(C, U, Before, Invalid); });
  UserLines->look();
  for (char *Code : UserLines->Code)
    if (make_writable(Code))
      write_code(Code, &trap);
  struct sigaction Action = {};
  Action.sa_sigaction = onLine, Action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &Action, nullptr);
  call_original(&C);
  UserLines->look();
  Stack Lines = {};
  for (const char *Line : Rehearsed->Named.Latest)
    tcb_heap_add_frame(&Lines, Line);
  if (!Lines.depth)
    tcb_heap_add_frame(&Lines, Invalid ? Rehearsed->Changed.Latest[0] : Rehearsed->Changed.First);
  Event("blame").stack("at", Lines).number("named", Rehearsed->Named.First != nullptr);
  _exit(1);
}
