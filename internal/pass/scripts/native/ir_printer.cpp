// Preloaded into a debugged opt, for the debugger to call. It prints IR in a forked child,
// so that a dangling pointer or a half-built value harms only the child.
#include "ir_lines.h"

#include <cstring>

// As in ir_kinds.py.
enum Request { ForWhole, ForNames, ForLines };

static const size_t TextLimit = 1 << 20;
static const unsigned TimeLimitSeconds = 10;

// Shared with the child.
struct Answer {
  long Length;
  char Text[TextLimit];
};
static Answer *Shared;

__attribute__((constructor)) static void setUp() {
  unsetenv("LD_PRELOAD");
  Shared = sharedWithChildren<Answer>();
}

// Writes straight to the Answer, so that what there is of the text survives the time limit.
struct AnswerStream : raw_ostream {
  AnswerStream() : raw_ostream(/*unbuffered=*/true) {}
  uint64_t current_pos() const override { return Written; }
  void write_impl(const char *Text, size_t Size) override {
    size_t Fits = std::min(Size, TextLimit - NoteRoom - Written);
    std::memcpy(Shared->Text + Written, Text, Fits);
    Written += Fits;
    if (Fits < Size)
      finish("\n[cut at 1 MiB]\n");
  }
  static void finish(const char *Note) {
    std::memcpy(Shared->Text + Written, Note, std::strlen(Note));
    Shared->Length = Written + std::strlen(Note);
    _exit(0);
  }
  static const size_t NoteRoom = 64;
  static size_t Written;
};
size_t AnswerStream::Written;

static void answer(Request R, Kind K, const void *Object) {
  signal(SIGALRM, [](int) { AnswerStream::finish("\n[cut after 10 seconds]\n"); });
  alarm(TimeLimitSeconds);
  if (R == ForWhole && !hasContext(K, Object))
    _exit(1);
  AnswerStream OS;
  (R == ForNames ? printNames : printIR)(OS, K, Object);
  AnswerStream::finish("");
}

// Returns an Answer, whose length is negative if the object could not be read.
// Number is the object's Kind. With ForLines it names the debugger's socket, and the child goes on after the call.
extern "C" const Answer *tcb_describe(long R, long Number, const void *Object) {
  int SavedErrno = errno;
  Shared->Length = -1;
  long Child = forkQuietly();
  if (Child == 0) {
    becomeHarmless();
    if (R == ForLines)
      serveLines(Number);
    else
      answer(static_cast<Request>(R), static_cast<Kind>(Number), Object);
  }
  if (R == ForLines)
    replaceServer(Child);
  else if (Child > 0)
    waitFor(Child);
  errno = SavedErrno;
  return Shared;
}

// For gate.c: whether a pass's unit has the function of a name in it. That is taken for granted of a module.
extern "C" int tcb_works_on(const char *Class, const void *Unit, const char *Name) {
  return StringRef(Class) == "Module" || any_of(functionsIn(Class, Unit), [&](Function *F) { return F->getName() == Name; });
}

// An optimised LLVM has no code for its inline accessors, so a debugger could not call them. This gives each a copy.
#define ACCESSORS(Const)                                                                                                                   \
  __attribute__((used)) static void accessors(Const Module &M, Const Function &F, Const BasicBlock &B, Const Instruction &I, Const Use &U, \
                                              Const Argument &A, Const CallBase &Call, Const BranchInst &Branch, Const PHINode &Phi,       \
                                              Const LoadInst &Load, Const StoreInst &Store, Const Loop &L) {                               \
    M.size(), M.empty(), M.getName(), M.begin(), M.getContext();                                                                           \
    F.size(), F.empty(), F.front(), F.back(), F.getEntryBlock(), F.getParent(), F.arg_size(), F.arg_begin(), F.getReturnType();            \
    F.getFunctionType(), F.isVarArg(), F.isIntrinsic(), F.getLinkage(), F.begin();                                                         \
    B.size(), B.empty(), B.front(), B.back(), B.getParent(), B.getTerminator(), B.getSinglePredecessor(), B.getSingleSuccessor();          \
    B.getNextNode(), B.getPrevNode(), B.getModule(), B.begin();                                                                            \
    I.getParent(), I.getFunction(), I.getModule(), I.getNextNode(), I.getPrevNode(), I.getOpcode(), I.getOpcodeName(), I.getDebugLoc();    \
    I.getOperand(0), I.getOperandUse(0), I.getNumOperands(), I.isTerminator(), I.isBinaryOp(), I.user_back();                              \
    I.getType(), I.hasName(), I.hasOneUse(), I.use_empty(), I.getValueID(), I.stripPointerCasts();                                         \
    U.get(), U.getUser(), A.getParent(), A.getArgNo();                                                                                     \
    Call.getCalledFunction(), Call.getCalledOperand(), Call.getArgOperand(0), Call.arg_size(), Call.getOperand(0), Call.getNumOperands();  \
    Branch.isConditional(), Branch.getCondition(), Branch.getSuccessor(0), Branch.getNumSuccessors();                                      \
    Phi.getNumIncomingValues(), Phi.getIncomingValue(0), Phi.getIncomingBlock(0u), Load.getPointerOperand(), Store.getPointerOperand();    \
    Store.getValueOperand(), L.getHeader(), L.getLoopDepth(), L.getNumBlocks(), L.getParentLoop();                                         \
  }
ACCESSORS()
ACCESSORS(const)

__attribute__((used)) static void accessors(const Type &T, const ConstantInt &C, const BinaryOperator &B, const CmpInst &Cmp, StringRef S) {
  T.isIntegerTy(), T.isPointerTy(), T.isVoidTy(), T.isFloatingPointTy(), T.getTypeID(), T.getIntegerBitWidth();
  C.getZExtValue(), C.getSExtValue(), C.isZero(), C.isOne(), B.getOperand(0), B.getOpcode(), Cmp.getOperand(0), Cmp.getPredicate();
  S.size(), S.empty(), S.data();
}
