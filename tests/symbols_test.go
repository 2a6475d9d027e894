//go:build engine

package tests

import (
	"strings"
	"testing"
	"time"
)

// At a prompt, tcb learns from gdb's history which symbols a command needs.
func TestSymbolsAtThePrompt(t *testing.T) {
	t.Parallel()
	const wholeSymbols = "reads the names"
	s := onTerminal(t, inExamples(t, "TCB_TOOLCHAIN="+demoLLVM(t).Tag).command(tcbPath, "pass", "debug", "count.cpp", "two.ll"))
	s.awaitFor(3*time.Minute, `(?s)unsigned Total.*\(gdb\)`)
	s.enter("up\n", `FP->runOnFunction`)
	s.enter("p FP->getPassName()\n", `= "Count instructions"`)
	s.enter("\n", `= "Count instructions"`)
	s.enter("call F.dump()\n", `define i32 @square`)
	s.enter("b count.cpp:17\n", `Breakpoint 2 at`)
	s.enter("b llvm::Module::~Module\n", `Breakpoint 3 at .*Module.cpp`)
	if strings.Contains(s.text(), wholeSymbols) {
		t.Fatalf("gdb read all symbols too early:\n%s", s.text())
	}
	s.enter("b removeNodeFromList\n", `(?s)`+wholeSymbols+`.*Breakpoint 4 at .*\(\d+ locations\)`)
	s.enter("p FP->getPassName()\n", `= "Count instructions"`)
	s.enter("c\n", `Breakpoint 2, `)
}
