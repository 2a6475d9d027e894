// Reports the names of a plugin's actions for clang's front end.
#include "probe.h"

#include "clang/Frontend/FrontendPluginRegistry.h"

__attribute__((constructor)) static void probe() {
  Probe P;
  for (const auto &Entry : clang::FrontendPluginRegistry::entries())
    if (P.inPlugin(&Entry))
      P.report("pass", llvm::StringRef(Entry.getName()).str());
  P.loaded();
}
