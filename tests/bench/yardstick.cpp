// A fixed piece of work for the compiler. The benchmark times it beside each long build.
#include <regex>

bool matches(const std::string &Text) { return std::regex_search(Text, std::regex("a+b")); }
