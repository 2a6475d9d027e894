#include "llvm/Support/Debug.h"
#define DECLARE(Unused) static int Hidden
DECLARE(){3};
int llvm::third() { return Hidden; }
