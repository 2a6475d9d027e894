add_library(LLVMCore STATIC Function.cpp Clash.cpp)
