static inline int choose(int) { return 6; }
