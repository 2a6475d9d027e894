int work(int n) {
  int twice = 2 * n;
  return twice;
}
