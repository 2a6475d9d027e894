# Included after a project's project() call.

# LLVM's package probes the system with the C compiler, also for a project that has only C++.
enable_language(C)

# A folder that was written for LLVM's own tree expects LLVM's functions to exist.
if(TCB_IN_TREE)
  find_package(LLVM REQUIRED CONFIG)
  list(APPEND CMAKE_MODULE_PATH "${LLVM_CMAKE_DIR}")
  include(AddLLVM)
  if(NOT TARGET opt)
    add_custom_target(opt)
  endif()
endif()
