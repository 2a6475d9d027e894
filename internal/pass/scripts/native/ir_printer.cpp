// Preloaded into a debugged opt, for the debugger to call. It prints IR in a forked child,
// so that a dangling pointer or a half-built value harms only the child.
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Support/raw_ostream.h"

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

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
// As in ir_kinds.py.
enum Request { ForWhole, ForNames, ForLines };
// As in ir_lines.py.
enum Outcome : char { Printed, Invalid, TimedOut };

static const size_t TextLimit = 1 << 20;
static const unsigned TimeLimitSeconds = 10;
static const size_t LineLimit = 200;
static const unsigned LineTimeLimitSeconds = 3;

// Shared with the child.
struct Answer {
  long Length;
  char Text[TextLimit];
};
static Answer *Shared;

__attribute__((constructor)) static void setUp() {
  unsetenv("LD_PRELOAD");
  Shared = static_cast<Answer *>(mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

// Breakpoints are private copies of code pages. Dropping those brings back the file's.
static int dropBreakpoints(dl_phdr_info *Object, size_t, void *) {
  for (int I = 0; I < Object->dlpi_phnum; ++I) {
    const auto &Segment = Object->dlpi_phdr[I];
    unsigned long Start = Object->dlpi_addr + Segment.p_vaddr, Slack = Start % getpagesize();
    if (Segment.p_type == PT_LOAD && (Segment.p_flags & (PF_X | PF_W)) == PF_X)
      syscall(SYS_madvise, Start - Slack, Segment.p_memsz + Slack, MADV_DONTNEED);
  }
  return 0;
}

static std::vector<const Function *> functionsOf(Kind K, const void *Object) {
  std::vector<const Function *> Functions;
  const Value *V = K == AValue ? static_cast<const Value *>(Object) : K == ALoop ? static_cast<const Loop *>(Object)->getHeader() : nullptr;
  if (auto *I = dyn_cast_or_null<Instruction>(V))
    V = I->getParent();
  if (auto *Block = dyn_cast_or_null<BasicBlock>(V))
    V = Block->getParent();
  if (auto *A = dyn_cast_or_null<Argument>(V))
    V = A->getParent();
  if (auto *F = dyn_cast_or_null<Function>(V))
    Functions.push_back(F);
  if (K == ALegacySCC)
    for (const CallGraphNode *Node : *static_cast<const CallGraphSCC *>(Object))
      if (Node->getFunction())
        Functions.push_back(Node->getFunction());
  if (K == AnSCC)
    for (const LazyCallGraph::Node &Node : *static_cast<const LazyCallGraph::SCC *>(Object))
      Functions.push_back(&Node.getFunction());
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

// Numbering a function's unnamed values takes long, so the numbers are kept for the next value.
static ModuleSlotTracker &slotsOf(const Function &F) {
  static const Function *Numbered;
  static ModuleSlotTracker *Slots;
  if (Numbered != &F) {
    delete Slots;
    Slots = new ModuleSlotTracker(F.getParent(), /*ShouldInitializeAllMetadata=*/false);
    Slots->incorporateFunction(F);
    Numbered = &F;
  }
  return *Slots;
}

static void printBlockName(raw_ostream &OS, const BasicBlock &Block) {
  const Function *F = Block.getParent();
  if (!F)
    return Block.printAsOperand(OS, /*PrintType=*/false);
  Block.printAsOperand(OS, /*PrintType=*/false, slotsOf(*F));
  F->printAsOperand(OS << " in ", /*PrintType=*/false);
}

static void printSignature(raw_ostream &OS, const Function &F) {
  OS << (F.isDeclaration() ? "declare " : "define ");
  F.getReturnType()->print(OS, /*IsForDebug=*/true, /*NoDetails=*/true);
  F.printAsOperand(OS << ' ', /*PrintType=*/false);
  OS << '(';
  for (const Argument &A : F.args()) {
    OS << (A.getArgNo() ? ", " : "");
    A.getType()->print(OS, /*IsForDebug=*/true, /*NoDetails=*/true);
    if (A.hasName())
      A.printAsOperand(OS << ' ', /*PrintType=*/false);
  }
  OS << (!F.isVarArg() ? ")" : F.arg_empty() ? "...)" : ", ...)");
}

static void printValueLine(raw_ostream &OS, const Value &V) {
  if (auto *F = dyn_cast<Function>(&V))
    return printSignature(OS, *F);
  if (auto *Block = dyn_cast<BasicBlock>(&V))
    return printBlockName(OS << "label ", *Block);
  auto *I = dyn_cast<Instruction>(&V);
  if (I && I->getParent() && I->getFunction())
    return I->print(OS, slotsOf(*I->getFunction()), /*IsForDebug=*/true);
  V.print(OS, /*IsForDebug=*/true);
}

static void printLine(raw_ostream &OS, Kind K, const void *Object) {
  switch (K) {
  case AValue:
    return printValueLine(OS, *static_cast<const Value *>(Object));
  case AModule:
    OS << "module " << static_cast<const Module *>(Object)->getModuleIdentifier();
    return;
  case ALoop: {
    auto *L = static_cast<const Loop *>(Object);
    printBlockName(OS << "loop ", *L->getHeader());
    OS << ", depth " << L->getLoopDepth();
    return;
  }
  case ALegacySCC:
  case AnSCC:
  case AMachineFunction:
    OS << (K == AMachineFunction ? "machine function" : "SCC");
    for (StringRef Name : namesOf(K, Object))
      OS << " @" << Name;
    return;
  default:
    printIR(OS, K, Object);
  }
}

// Joins lines, and drops their indentation and what is beyond the limit.
struct LineStream : raw_ostream {
  LineStream() : raw_ostream(/*unbuffered=*/true) {}
  uint64_t current_pos() const override { return Line.size(); }
  void write_impl(const char *Text, size_t Size) override {
    for (char C : StringRef(Text, Size)) {
      if (C == '\n' || (C == ' ' && AtStart)) {
        AtStart = true;
        continue;
      }
      if (Line.size() <= LineLimit)
        Line.append(AtStart && !Line.empty(), ' ').push_back(C);
      AtStart = false;
    }
  }
  std::string text() const { return Line.size() > LineLimit ? Line.substr(0, LineLimit) + "..." : Line; }
  std::string Line;
  bool AtStart = true;
};

// hasContext only reads, so it is safe to go on after it faults. That saves a fork for most bad pointers.
static bool looksValid(Kind K, const void *Object) {
  static sigjmp_buf Fault;
  volatile bool Valid = false;
  signal(SIGSEGV, [](int) { siglongjmp(Fault, 1); });
  if (!sigsetjmp(Fault, /*savemask=*/1))
    Valid = hasContext(K, Object);
  signal(SIGSEGV, SIG_DFL);
  return Valid;
}

// Answers requests until the debugger closes the socket. Bad IR ends the process.
static void answerLines(int Socket) {
  struct {
    long K;
    const void *Object;
  } Asked;
  while (recv(Socket, &Asked, sizeof Asked, 0) == sizeof Asked) {
    alarm(LineTimeLimitSeconds);
    Kind K = static_cast<Kind>(Asked.K);
    LineStream OS;
    Outcome Result = looksValid(K, Asked.Object) ? Printed : Invalid;
    if (Result == Printed)
      printLine(OS, K, Asked.Object);
    std::string Reply = char(Result) + OS.text();
    alarm(0);
    send(Socket, Reply.data(), Reply.size(), MSG_NOSIGNAL);
  }
}

// Untraced and with no exit signal, so that neither the debugger nor opt notices the child.
static long forkQuietly() { return syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0); }

static int waitFor(long Child) {
  int Status = 0;
  while (syscall(SYS_wait4, Child, &Status, __WALL, 0) < 0 && errno == EINTR) {
  }
  return Status;
}

// Connects to the debugger, and replaces the process that answers it each time that one dies of a bad pointer.
static void serveLines(long SocketNumber) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // This process stays while the program is stopped, and must not keep its pipes open.
  for (int File = 0; File < 256; ++File)
    close(File);
  // What LLVM writes to stderr before it aborts must not reach the socket.
  int Socket = fcntl(socket(AF_UNIX, SOCK_SEQPACKET, 0), F_DUPFD, 3);
  close(0);
  sockaddr_un Address = {AF_UNIX};
  int Digits = std::snprintf(Address.sun_path + 1, sizeof Address.sun_path - 1, "%05lx", SocketNumber);
  if (connect(Socket, reinterpret_cast<sockaddr *>(&Address), offsetof(sockaddr_un, sun_path) + 1 + Digits))
    _exit(1);
  for (long Child; (Child = forkQuietly()) >= 0;) {
    if (Child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      answerLines(Socket);
      _exit(0);
    }
    int Status = waitFor(Child);
    Outcome Reply = WIFSIGNALED(Status) && WTERMSIG(Status) == SIGALRM ? TimedOut : Invalid;
    if (send(Socket, &Reply, 1, MSG_NOSIGNAL) != 1)
      break;
  }
  _exit(0);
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
  close(1), close(2), alarm(TimeLimitSeconds);
  if (R == ForWhole && !hasContext(K, Object))
    _exit(1);
  AnswerStream OS;
  (R == ForNames ? printNames : printIR)(OS, K, Object);
  AnswerStream::finish("");
}

// Ends the last child that served lines, and remembers the new one.
static void replaceServer(long Child) {
  static long Server;
  if (Server > 0 && syscall(SYS_wait4, Server, 0, __WALL | WNOHANG, 0) == 0) {
    syscall(SYS_kill, Server, SIGKILL);
    waitFor(Server);
  }
  Server = Child;
}

// Returns an Answer, whose length is negative if the object could not be read.
// Number is the object's Kind. With ForLines it names the debugger's socket, and the child goes on after the call.
extern "C" const Answer *tcb_describe(long R, long Number, const void *Object) {
  int SavedErrno = errno;
  Shared->Length = -1;
  long Child = forkQuietly();
  if (Child == 0) {
    dl_iterate_phdr(dropBreakpoints, nullptr);
    // LLVM's handlers would print a stack and delete opt's output file.
    for (int Signal = 1; Signal < 32; ++Signal)
      signal(Signal, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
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

// For gate.c: whether a pass's unit has the function of a name in it. That is taken for granted of a module, or of an unknown class.
extern "C" int tcb_works_on(const char *Class, const void *Unit, const char *Name) {
  static const std::pair<StringRef, Kind> Kinds[] = {
      {"Function", AValue}, {"Loop", ALoop}, {"CallGraphSCC", ALegacySCC}, {"LazyCallGraph::SCC", AnSCC}, {"MachineFunction", AMachineFunction}};
  for (const auto &Known : Kinds)
    if (Known.first == Class)
      return is_contained(namesOf(Known.second, Unit), StringRef(Name));
  return true;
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
