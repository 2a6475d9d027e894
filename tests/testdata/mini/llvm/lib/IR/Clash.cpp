// This compiles only without the precompiled header, which has llvm::Function.
namespace llvm {
int clash();
}
using namespace llvm;
namespace {
struct Function {
  int Five = 5;
};
} // namespace
static Function Instance;
int llvm::clash() { return Instance.Five; }
