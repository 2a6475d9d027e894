// Finds the IR that a pass is run on.
#pragma once
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"

// Returns the functions of a unit that is no module. Class is the unit's, without "llvm::".
static std::vector<llvm::Function *> functionsIn(llvm::StringRef Class, const void *Object) {
  using namespace llvm;
  void *Unit = const_cast<void *>(Object);
  std::vector<Function *> Functions;
  if (Class == "Function")
    Functions.push_back(static_cast<Function *>(Unit));
  if (Class == "Loop")
    Functions.push_back(static_cast<Loop *>(Unit)->getHeader()->getParent());
  // The headers of these two classes are slow to compile, or missing. Each starts with what is needed here.
  if (Class == "MachineFunction")
    Functions.push_back(*static_cast<Function **>(Unit));
  if (Class == "LoopNest")
    Functions.push_back((*static_cast<Loop ***>(Unit))[0]->getHeader()->getParent());
  if (Class == "CallGraphSCC")
    for (CallGraphNode *Node : *static_cast<CallGraphSCC *>(Unit))
      if (Node->getFunction())
        Functions.push_back(Node->getFunction());
  if (Class == "LazyCallGraph::SCC")
    for (LazyCallGraph::Node &Node : *static_cast<LazyCallGraph::SCC *>(Unit))
      Functions.push_back(&Node.getFunction());
  return Functions;
}

// A Unit can be asked for its functions after the pass has erased some, or the loop that it was run on.
struct Unit {
  // M is null for the legacy manager's SCC that stands for code outside the module.
  llvm::Module *M = nullptr;
  bool IsModule;
  std::vector<llvm::WeakVH> Given;

  Unit(llvm::StringRef Class, void *Object) : IsModule(Class == "Module") {
    if (IsModule)
      M = static_cast<llvm::Module *>(Object);
    for (llvm::Function *F : functionsIn(Class, Object))
      Given.emplace_back(F), M = F->getParent();
  }

  std::vector<llvm::Function *> definitions() const {
    std::vector<llvm::Function *> All;
    for (llvm::Value *F : Given)
      if (F && llvm::cast<llvm::Function>(F)->getParent())
        All.push_back(llvm::cast<llvm::Function>(F));
    if (IsModule)
      for (llvm::Function &F : *M)
        All.push_back(&F);
    llvm::erase_if(All, [](llvm::Function *F) { return F->isDeclaration(); });
    return All;
  }
};
