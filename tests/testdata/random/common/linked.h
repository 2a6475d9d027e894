#define LINKED 100
