cmake_minimum_required(VERSION 3.20)
project(Shift C CXX)

find_package(LLVM 19.1 REQUIRED CONFIG)
add_library(Shift MODULE shift.cpp)
target_include_directories(Shift SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_features(Shift PRIVATE cxx_std_17)
