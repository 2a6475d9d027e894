// This clashes with Third.cpp in a way that only the compiler sees.
#include "llvm/Support/Debug.h"
#define DECLARE(Unused) static int Hidden
DECLARE(){2};
int llvm::fourth() { return twice(Hidden); }
