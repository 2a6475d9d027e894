int triple(int x) { return x * 3; }

int bits(int bytes) { return bytes * 8; }
