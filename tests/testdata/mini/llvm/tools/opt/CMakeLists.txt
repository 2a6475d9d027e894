# As in LLVM 19, a part of opt is an archive that is not in libLLVM.
add_library(LLVMOptDriver STATIC driver.cpp)
target_link_libraries(LLVMOptDriver LLVM)
add_executable(opt opt.cpp)
target_link_libraries(opt LLVM LLVMOptDriver)
