add_library(LLVMSupport STATIC ABIBreak.cpp First.cpp Second.cpp Third.cpp Fourth.cpp Narrow.cpp Wide.cpp)
