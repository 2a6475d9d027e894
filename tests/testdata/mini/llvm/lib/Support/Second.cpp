// In one unit with First.cpp, this would silently call that file's pick.
#include "llvm/Support/Debug.h"
static int pick(long) { return 2; }
int llvm::second() { return pick(0); }
