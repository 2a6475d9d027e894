// What the probes share. A probe is loaded by opt, llc or clang. It loads the user's plugin, reports on it and exits.
// probe.go defines the request and the report.
#include "llvm/Config/llvm-config.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <link.h>
#include <string>
#include <unistd.h>
#include <vector>

struct Probe {
  std::ofstream Report{std::getenv("TCB_PROBE") + std::string(".report")};
  // Null if the probe is only asked about LLVM's own passes.
  void *Plugin = nullptr;

  static std::vector<std::string> request(const char *Part) {
    std::vector<std::string> Lines;
    std::ifstream File(std::getenv("TCB_PROBE") + std::string(".") + Part);
    for (std::string Line; std::getline(File, Line);)
      Lines.push_back(Line);
    return Lines;
  }

  // The last of the libraries is the one to report on. The others may need its functions in turn.
  Probe() {
    std::vector<std::string> Paths = request("libraries");
    for (const std::string &Path : Paths) {
      Plugin = dlopen(Path.c_str(), (&Path == &Paths.back() ? RTLD_NOW : RTLD_LAZY) | RTLD_GLOBAL);
      // opt binds lazily, so a missing function only matters once it is called.
      if (!Plugin) {
        report("undefined", dlerror());
        Plugin = dlopen(Path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
      }
      if (!Plugin) {
        std::fprintf(stderr, "%s\n", dlerror());
        _exit(1);
      }
    }
  }

  ~Probe() { _exit(0); }

  template <typename... Fields> void report(const char *Kind, const Fields &...Values) {
    Report << Kind;
    (void)std::initializer_list<int>{(Report << '\t' << Values, 0)...};
    Report << std::endl;
  }

  // What follows runs code that may end the process, and only adds detail.
  void loaded() { report("loaded"); }

  struct Place {
    std::string Library, Symbol;
    unsigned long Address = 0;
  };

  // Much quicker than locate, which searches all of a library's symbols.
  bool inPlugin(const void *Address) const {
    dl_find_object Found;
    link_map *Own = nullptr;
    return Plugin && !dlinfo(Plugin, RTLD_DI_LINKMAP, &Own) && !_dl_find_object(const_cast<void *>(Address), &Found) && Found.dlfo_link_map == Own;
  }

  Place locate(const void *Address) const {
    Dl_info Info;
    link_map *Owner = nullptr;
    Place Found;
    if (!dladdr1(Address, &Info, reinterpret_cast<void **>(&Owner), RTLD_DL_LINKMAP))
      return Found;
    Found.Library = Owner->l_name;
    Found.Symbol = Info.dli_saddr == Address && Info.dli_sname ? Info.dli_sname : "";
    Found.Address = reinterpret_cast<unsigned long>(Address) - Owner->l_addr;
    return Found;
  }
};
