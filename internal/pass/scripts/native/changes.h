// Prints the IR before and after a run of a pass.
#pragma once
#include "shapes.h"

#include <unordered_map>

// Numbering a module takes long, so that is kept until something has no number.
static ModuleSlotTracker *Numbering;

// The state and the text of each global variable.
static auto &SeenVariables = *new std::unordered_map<const void *, std::pair<unsigned long, std::string>>();

static std::string textOf(const Value &V, const Module &M) {
  for (bool IsFresh = !Numbering;; IsFresh = true) {
    if (IsFresh) {
      delete Numbering;
      Numbering = new ModuleSlotTracker(&M, /*ShouldInitializeAllMetadata=*/false);
    }
    std::string Text;
    raw_string_ostream OS(Text);
    V.print(OS, *Numbering);
    OS << '\n';
    // A group's number does not say what is in it.
    if (auto *F = dyn_cast<Function>(&V))
      if (F->getAttributes().getAsString(AttributeList::FunctionIndex) != "") {
        F->printAsOperand(OS << "attributes of ", /*PrintType=*/false, *Numbering);
        OS << ": " << F->getAttributes().getAsString(AttributeList::FunctionIndex) << '\n';
      }
    if (IsFresh || (OS.str().find("<badref>") == std::string::npos && Text.find("#-1") == std::string::npos))
      return OS.str();
  }
}

// For a module pass, that is the whole module. For another, it is the unit's functions, the functions that the run has added, and
// the global variables that it has added or changed.
class Change {
  const Unit &U;
  WeakVH LastFunction;

  // Calls Changed with the old and the new text of each variable that is not as it was last seen.
  template <typename Visitor> void lookAtVariables(Visitor Changed) {
    for (const GlobalVariable &G : U.M->globals()) {
      auto &Last = SeenVariables[&G];
      unsigned long State = (Hash() << (G.hasInitializer() ? G.getInitializer() : nullptr) << unsigned(G.getLinkage()) << unsigned(G.isConstant())).Sum;
      if (State != Last.first) {
        std::string Text = textOf(G, *U.M);
        Changed(Last.second, Text);
        Last = {State, Text};
      }
    }
  }

  void printUnit(std::string &Text) {
    if (U.IsModule) {
      raw_string_ostream OS(Text);
      U.M->print(OS, nullptr);
      return;
    }
    for (Function *F : U.definitions())
      Text += textOf(*F, *U.M);
  }

public:
  std::string Before, After;

  Change(const Unit &U) : U(U) {
    printUnit(Before);
    if (U.IsModule)
      return;
    LastFunction = &U.M->getFunctionList().back();
    lookAtVariables([](const std::string &, const std::string &) {});
  }

  // Returns whether anything has changed.
  bool finish() {
    printUnit(After);
    if (U.IsModule)
      return After != Before;
    lookAtVariables([&](const std::string &Old, const std::string &New) { Before += Old, After += New; });
    if (LastFunction)
      for (auto Added = std::next(cast<Function>(LastFunction)->getIterator()); Added != U.M->end(); ++Added)
        After += textOf(*Added, *U.M);
    return After != Before;
  }
};
