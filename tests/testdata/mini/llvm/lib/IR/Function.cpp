#include "llvm/IR/Function.h"
#include "llvm/Config/llvm-config.h"
int llvm::Function::size() const {
  int Local = Blocks + generated();
  return Local;
}
