static inline int choose(long) { return 7; }
