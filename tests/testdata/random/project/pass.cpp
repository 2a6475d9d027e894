#include "llvm/Pass.h"
#include "report.h"

extern "C" int vendor();
extern "C" int printf(const char *, ...);

static const char *Lines[16];
static int Count;
int report(const char *Line) { return Lines[Count++] = Line, Count; }
static int Done = REPORT(100);

namespace {
struct Report : llvm::ModulePass {
  static char ID;
  Report() : ModulePass(ID) {}
  bool runOnModule(llvm::Module &) override {
    for (int I = 0; I < Count; ++I)
      printf("%s\n", Lines[I]);
    printf("vendor %d\n", vendor());
    return false;
  }
};
} // namespace

char Report::ID;
static llvm::RegisterPass<Report> Registration("report", "Print what each file was compiled with");
