// Prints one line for each object that a debugger asks about, in a child that stays while the program is stopped.
// ir_lines.py is the other end.
#pragma once
#include "child.h"
#include "ir_objects.h"

#include "llvm/IR/ModuleSlotTracker.h"

#include <csetjmp>
#include <cstdio>
#include <sys/socket.h>
#include <sys/un.h>

// As in ir_lines.py.
enum Outcome : char { Printed, Invalid, TimedOut };

static const size_t LineLimit = 200;
static const unsigned LineTimeLimitSeconds = 3;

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

// Ends the last child that served lines, and remembers the new one.
static void replaceServer(long Child) {
  static long Server;
  if (Server > 0 && syscall(SYS_wait4, Server, 0, __WALL | WNOHANG, 0) == 0) {
    syscall(SYS_kill, Server, SIGKILL);
    waitFor(Server);
  }
  Server = Child;
}
