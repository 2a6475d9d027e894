// Loaded into a debugged opt for --created and --erased. It calls tcb_value_stop when a pass creates or erases the value of a name.
#include "child.h"
#include "doors.h"
#include "units.h"

#include "llvm/IR/ValueSymbolTable.h"

#include <list>

using namespace llvm;

// A number is a value's only while the function is printed, so it is counted here.
static Value *findLocal(Function &F, StringRef Name) {
  unsigned Number;
  if (Name.getAsInteger(10, Number))
    return F.getValueSymbolTable() ? F.getValueSymbolTable()->lookup(Name.trim('"')) : nullptr;
  unsigned Next = count_if(F.args(), [](Argument &A) { return !A.hasName(); });
  for (BasicBlock &B : F) {
    if (!B.hasName() && Next++ == Number)
      return &B;
    for (Instruction &I : B)
      if (!I.hasName() && !I.getType()->isVoidTy() && Next++ == Number)
        return &I;
  }
  return nullptr;
}

static Value *findGlobal(Module &M, StringRef Name) {
  unsigned Number, Next = 0;
  if (Name.getAsInteger(10, Number))
    return M.getNamedValue(Name.trim('"'));
  for (GlobalVariable &G : M.globals())
    if (!G.hasName() && Next++ == Number)
      return &G;
  return nullptr;
}

// Name starts with % or @.
static std::vector<Value *> find(const Unit &U, StringRef FunctionName, StringRef Name) {
  std::vector<Value *> Found;
  if (Name.front() == '@')
    Found.push_back(findGlobal(*U.M, Name.drop_front()));
  else
    for (Function *F : U.definitions())
      if (FunctionName.empty() || F->getName() == FunctionName)
        Found.push_back(findLocal(*F, Name.drop_front()));
  erase_if(Found, [](Value *V) { return !V; });
  return Found;
}

namespace {
struct StopAtErasure final : CallbackVH {
  StopAtErasure(Value *V) : CallbackVH(V) {}
  void deleted() override {
    setValPtr(nullptr);
    if (tcb_heap_stack().depth)
      tcb_value_stop();
  }
};
} // namespace

// A value has its name only once it is made, and its number only at the end of the run. So a child makes the run first, and tells
// which of the pass's allocations was the value's.
static void stopAtCreation(const Call &C, const Unit &U, StringRef FunctionName, StringRef Name) {
  static unsigned long *Serial = sharedWithChildren<unsigned long>();
  *Serial = 0;
  inChild([&] {
    unsigned long Before = tcb_heap_serial;
    tcb_heap_enter(1, reinterpret_cast<void *>(C.door->original), __builtin_dwarf_cfa());
    call_original(&C);
    tcb_heap_leave();
    for (Value *V : find(U, FunctionName, Name))
      if (const Block *Made = tcb_heap_made(V))
        if (Made->serial > Before && (!*Serial || Made->serial < *Serial))
          *Serial = Made->serial;
  });
  tcb_heap_stop_serial = *Serial;
}

// For gate.c, at the start of each run.
extern "C" void tcb_look_for_value(const Call *C, const char *FunctionName, const char *Event, const char *Name) {
  static auto &Watched = *new std::list<StopAtErasure>();
  Unit U(C->door->unit_class, unit_of(C));
  Watched.clear();
  if (U.M && StringRef(Event) == "created")
    stopAtCreation(*C, U, FunctionName, Name);
  else if (U.M)
    for (Value *V : find(U, FunctionName, Name))
      Watched.emplace_back(V);
}
