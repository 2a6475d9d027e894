#pragma once
namespace llvm {
struct Function {
  int Blocks;
  int size() const;
};
} // namespace llvm
