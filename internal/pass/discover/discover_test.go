package discover

import (
	"debug/elf"
	"fmt"
	"slices"
	"testing"

	"github.com/tcb-dev/tcb/internal/pass/compile"
)

// Each library needs all that follow it, and the last needs the first, which a search of every path would never finish.
func TestLoadOrderOfALongChain(t *testing.T) {
	const count = 60
	plugins, linkages := make([]Plugin, count), make([]linkage, count)
	for i := range count {
		plugins[i].Library = compile.Library{Path: fmt.Sprint(i), Name: fmt.Sprint(i)}
		linkages[i] = linkage{defines: map[string]bool{fmt.Sprint("f", i): true}, wants: map[string]bool{"f0": i == count-1}}
		for later := i + 1; later < count; later++ {
			linkages[i].wants[fmt.Sprint("f", later)] = true
		}
	}
	setNeeds(plugins, linkages)
	if needs := plugins[0].Needs; len(needs) != count-1 || needs[0].Name != "59" || needs[count-2].Name != "1" {
		t.Errorf("got %v", needs)
	}
}

func table(names ...string) *symbols {
	s := &symbols{places: map[uint64]place{}}
	for i, name := range names {
		s.defined = append(s.defined, elf.Symbol{Name: name, Value: uint64(i + 1), Info: byte(elf.STT_FUNC)})
	}
	return s
}

func TestEntriesOfTheNewManager(t *testing.T) {
	classes := table(
		"_ZN3Mod3runERN4llvm6ModuleERNS0_15AnalysisManagerIS1_JEEE",
		"_ZN12_GLOBAL__N_13Fun3runERN4llvm8FunctionERNS1_15AnalysisManagerIS2_JEEE",
		"_ZN4Size3runERN4llvm8FunctionERNS0_15AnalysisManagerIS1_JEEE",
		"_ZN4Size3KeyE",
		"_ZN4llvm11PassManagerINS_8FunctionENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_",
		"_ZZN3Mod3runERN4llvm6ModuleERNS0_15AnalysisManagerIS1_JEEEENKUlvE_clEv",
	).newClasses()
	for _, c := range []struct {
		pass Pass
		want []string
	}{
		{Pass{Name: "mod", Level: Module}, []string{"Mod::run", "(anonymous namespace)::Fun::run"}},
		{Pass{Name: "fun", Level: Function}, []string{"(anonymous namespace)::Fun::run"}},
		{Pass{Name: "require<size>", Level: Function}, []string{"Size::run"}},
	} {
		var got []string
		for _, entry := range classes.describe(c.pass).Entries {
			got = append(got, entry.Function)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q", c.pass.Name, got)
		}
	}
}

func TestCandidates(t *testing.T) {
	got := candidates([]string{"my-count", "mix<"})
	if want := []string{"count", "my-count", "print<count>", "print<my-count>", "require<count>", "require<my-count>"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
