add_executable(opt opt.cpp)
target_link_libraries(opt LLVM)
