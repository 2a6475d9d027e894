#define NESTED 100
