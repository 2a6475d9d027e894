// Reaches demo::leaf by several paths.
#include <cstdio>
#include <functional>

namespace demo {
void leaf() {}
void unused() {}
template <typename T> void generic(T) { leaf(); }

void recurse(int Depth) {
  if (Depth)
    recurse(Depth - 1);
  leaf();
}

struct Loop {
  void spin() {
    for (int I = 0; I < 1000000; I++)
      hot();
  }
  void hot() {}
};
} // namespace demo

int main() {
  std::puts("the program's own output");
  demo::generic(1);
  demo::generic("two");
  std::function<void(int)> Indirect = demo::recurse;
  Indirect(2);
  demo::Loop().spin();
  return 3;
}
