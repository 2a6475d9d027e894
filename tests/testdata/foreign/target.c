// Has work for each instrumentation pass of a fuzzer: branches, a switch, and comparisons of numbers and of strings.
#include <string.h>

void found(int);
void first(void), second(void), third(void);

void classify(const char *text, unsigned number, int kind) {
  if (strcmp(text, "magic") == 0)
    found(1);
  if (number == 0xdeadbeef)
    found(2);
  switch (kind) {
  case 1000:
    return first();
  case 200000:
    return second();
  case 30000000:
    return third();
  }
}
