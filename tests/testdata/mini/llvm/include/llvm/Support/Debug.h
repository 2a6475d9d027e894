#pragma once
namespace llvm {
int neverDefined();
inline int neverCalled() { return neverDefined(); }
inline int twice(int Number) { return 2 * Number; }
int first(), second(), third(), fourth(), clash(), unusedByOpt();
} // namespace llvm
