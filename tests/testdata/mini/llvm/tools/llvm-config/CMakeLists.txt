add_executable(llvm-config llvm-config.cpp)
