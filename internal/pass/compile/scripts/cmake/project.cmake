# Included after a project's project() call.

# LLVM's package probes the system with the C compiler, also for a project that has only C++.
enable_language(C)

# LLVM 8 removed this macro, which older projects and tutorials still use.
if(NOT COMMAND add_llvm_loadable_module)
  macro(add_llvm_loadable_module name)
    include("${LLVM_DIR}/AddLLVM.cmake")
    add_llvm_library(${name} MODULE ${ARGN})
  endmacro()
endif()
