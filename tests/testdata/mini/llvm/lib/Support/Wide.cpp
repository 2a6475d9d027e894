// In one unit with Narrow.cpp, this would silently call the choose of that file's header.
#include "Wide.h"
int seventh() { return choose(0); }
