#include "Narrow.h"
int sixth() { return choose(0); }
