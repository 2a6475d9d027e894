#include "llvm/Config/llvm-config.h"
#include <string>
namespace llvm {
#if LLVM_ENABLE_ABI_BREAKING_CHECKS
int EnableABIBreakingChecks;
#else
int DisableABIBreakingChecks;
#endif
std::string name() { return "mini"; }
int unusedByOpt() { return 42; }
} // namespace llvm
