# A project includes this file and then calls plugin(TARGET SOURCE...), which adds print.cpp to the sources.
set(PRINT_SOURCE ${CMAKE_CURRENT_LIST_DIR}/print.cpp)
function(plugin target)
  add_library(${target} MODULE ${PRINT_SOURCE} ${ARGN})
  target_include_directories(${target} PRIVATE $ENV{LLVM_HOME}/include)
endfunction()
