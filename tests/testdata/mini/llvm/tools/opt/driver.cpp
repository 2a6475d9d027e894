#include <cstdlib>
// Like opt's options, this must be constructed in opt and in no other program.
static int Failed = setenv("MINI_OPTIONS", "of opt", 1);
const char *options() { return Failed ? "failed" : std::getenv("MINI_OPTIONS"); }
