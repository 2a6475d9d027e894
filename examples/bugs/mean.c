int mean(int sum, int count) { return sum > 0 ? sum / count : 0; }
