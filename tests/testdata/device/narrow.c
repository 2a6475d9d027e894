// A 32-bit x86 program that needs no C library. It counts for ever.
int count(int round) { return round + 1; }

void _start(void) {
  int pause[2] = {0, 20000000}, result;
  for (int round = 0;; round = count(round))
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(162), "b"(pause), "c"(0) : "memory");
}
