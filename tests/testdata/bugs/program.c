#include <stdio.h>

int square(int x) { return x * x; }
int less(int a, int b) { return a - b; }
int quarter(int x) { return x / 4; }
int half(int x) { return x / 2; }
int eighth(int x) { return x / 8; }
int pick(int a, int b) { return a > b ? square(a) : square(b); }
int apply(int (*f)(int), int x) { return f(x); }

int total(int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i)
    sum += i * n;
  return sum;
}

int main(void) {
  printf("%d %d %d %d %d\n", less(quarter(8), 1), apply(half, -3), eighth(16), pick(2, 3), total(4));
  return 0;
}
