# Included after a project's project() call.

# LLVM's package probes the system with the C compiler, also for a project that has only C++.
enable_language(C)
