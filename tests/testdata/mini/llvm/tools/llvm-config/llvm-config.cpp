#include "llvm/Config/llvm-config.h"
#include <cstdio>
#include <cstring>

int main(int, char **Args) { std::puts(std::strcmp(Args[1], "--cxxflags") ? MINI_TARGETS : "-std=c++14"); }
