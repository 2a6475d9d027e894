// What both probes share. A probe is loaded by opt, loads the user's plugin, reports on it and exits.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <link.h>
#include <string>
#include <unistd.h>
#include <vector>

struct Probe {
  // One tab-separated record a line.
  std::ofstream Report{std::getenv("TCB_REPORT")};
  void *Plugin = nullptr;

  static std::vector<std::string> lines(const char *Variable) {
    std::vector<std::string> Lines;
    std::ifstream File(std::getenv(Variable));
    for (std::string Line; std::getline(File, Line);)
      Lines.push_back(Line);
    return Lines;
  }

  // The last of the libraries is the one to report on.
  Probe() {
    for (const std::string &Path : lines("TCB_LIBRARIES")) {
      Plugin = dlopen(Path.c_str(), RTLD_NOW | RTLD_GLOBAL);
      if (!Plugin) {
        std::fprintf(stderr, "%s\n", dlerror());
        _exit(1);
      }
    }
  }

  ~Probe() {
    Report << "end" << std::endl;
    _exit(0);
  }

  // The address within the plugin's file, or 0 for one that is elsewhere.
  unsigned long offset(const void *Address) const {
    Dl_info Info;
    link_map *Owner = nullptr, *Own = nullptr;
    dlinfo(Plugin, RTLD_DI_LINKMAP, &Own);
    dladdr1(Address, &Info, reinterpret_cast<void **>(&Owner), RTLD_DL_LINKMAP);
    return Owner == Own ? reinterpret_cast<unsigned long>(Address) - Own->l_addr : 0;
  }
};
