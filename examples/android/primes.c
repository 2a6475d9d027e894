// Prints the primes below its argument.
#include <stdio.h>
#include <stdlib.h>

static int is_prime(int number) {
  for (int divisor = 2; divisor <= number / divisor; divisor++)
    if (number % divisor == 0)
      return 0;
  return 1;
}

int main(int argc, char **argv) {
  int limit = argc > 1 ? atoi(argv[1]) : 10;
  for (int number = 2; number < limit; number++)
    if (is_prime(number))
      printf("%d is prime\n", number);
  return 0;
}
