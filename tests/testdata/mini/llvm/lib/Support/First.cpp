#include "llvm/Support/Debug.h"
static int pick(int) { return 1; }
int llvm::first() { return pick(0); }
