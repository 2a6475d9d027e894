package pass

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/pass/input"
)

var (
	llvm11 = images.Facts{LLVMVersion: "11.0.1", LegacyPasses: true, LegacyFlags: []string{"-enable-new-pm=0"}}
	llvm14 = images.Facts{LLVMVersion: "14.0.6", LegacyPasses: true, LegacyFlags: []string{"-enable-new-pm=0"}}
	llvm19 = images.Facts{LLVMVersion: "19.1.7"}
)

// plugin makes one from words such as "new:count:function", "legacy:default<O0>:hook" and "needs:a.so".
func plugin(name string, words ...string) discover.Plugin {
	p := discover.Plugin{Library: compile.Library{Path: name, Name: name}}
	p.Registered = map[discover.Manager]*discover.Registered{}
	for _, word := range words {
		parts := append(strings.Split(word, ":"), "", "")
		manager, pass := discover.Manager(parts[0]), discover.Pass{Name: parts[1], Level: discover.Level(parts[2])}
		switch parts[0] {
		case "needs":
			p.Needs = append(p.Needs, compile.Library{Path: parts[1]})
			continue
		case "given":
			p.Given = true
			continue
		case "broken":
			p.Failure, p.Words = name+" will not load", parts[1:2]
			continue
		}
		if p.Registered[manager] == nil {
			p.Registered[manager] = &discover.Registered{}
		}
		switch registered := p.Registered[manager]; pass.Level {
		case "hook":
			registered.Hook = &pass
		case "pattern":
			registered.Patterns = append(registered.Patterns, pass.Name)
		default:
			registered.Passes = append(registered.Passes, pass)
		}
	}
	return p
}

func TestPlans(t *testing.T) {
	builtin := map[discover.Manager]map[string]discover.Pass{
		discover.New:    {"mem2reg": {Level: discover.Function}, "licm": {Level: discover.Loop}, "globaldce": {Level: discover.Module}},
		discover.Legacy: {"mem2reg": {Level: discover.Function}, "machine-cp": {Level: discover.Machine}},
	}
	one := func(words ...string) []discover.Plugin { return []discover.Plugin{plugin("p.so", words...)} }
	both := one("legacy:old:function", "new:new:function")
	kinds := one("new:mod:module", "new:scc:cgscc", "new:fun:function", "new:lp:loop")
	passes := func(names ...string) Choice { return Choice{Passes: names} }
	for _, c := range []struct {
		facts   images.Facts
		plugins []discover.Plugin
		choice  Choice
		want    string
	}{
		{llvm11, both, Choice{}, "opt [-enable-new-pm=0 -load p.so -old]"},
		{llvm14, both, Choice{}, "opt [-load-pass-plugin p.so -passes=new]"},
		{llvm14, both, Choice{HasOptions: true}, "opt [-load p.so -load-pass-plugin p.so -passes=new]"},
		{llvm14, both, passes("-mem2reg,old"), "opt [-enable-new-pm=0 -load p.so -mem2reg -old]"},
		{llvm19, both, passes("old"), "LLVM 16 is the last"},

		{llvm19, kinds, passes("mem2reg", "mod", "lp", "licm", "scc"), "-passes=function(mem2reg),mod,function(loop(lp)),function(loop-mssa(licm)),cgscc(scc)]"},
		{llvm19, kinds, passes("loop-mssa(lp,licm)", "globaldce"), "-passes=function(loop-mssa(lp,licm)),globaldce]"},
		{llvm19, kinds, passes("O2", "fun"), "-passes=default<O2>,function(fun)]"},
		{llvm19, kinds, passes("function(fun"), "--pass takes a name or a pipeline"},
		{llvm19, kinds, passes("fun", "mem2rag"), "no pass is named mem2rag; the plugin has:\n  mod "},
		{llvm19, kinds, passes("mem2reg"), "would never run your pass"},
		{llvm19, kinds, Choice{}, "there are several passes"},

		{llvm19, one("legacy:old:function", "new:lto<O2>:hook"), Choice{}, "opt [-load-pass-plugin p.so -passes=lto<O2>]"},
		{llvm19, one("new:x:function", "new:default<O2>:hook"), passes("default<O1>"), "-passes=default<O1>]"},
		{llvm14, one("legacy:default<O0>:hook"), Choice{}, "-load p.so -O0]"},
		{llvm14, one("legacy:lto<O2>:hook"), Choice{}, "-load p.so -std-link-opts]"},
		{llvm14, one("legacy:default<O2>:hook"), passes("x"), "leave out --pass"},
		{llvm19, one("new:scramble<…>:pattern"), Choice{}, "--pass 'scramble<…>'"},
		{llvm19, one("new:scramble<a,b(c)>:function"), passes("scramble<a,b(c)>"), "-passes=scramble<a,b(c)>]"},

		{llvm19, one("legacy:mach:machine"), Choice{}, "llc [-load p.so -run-pass=mach]"},
		{llvm19, one("legacy:mach:machine"), passes("machine-cp", "mach"), "llc [-load p.so -run-pass=machine-cp,mach]"},
		{llvm14, one("legacy:mach:machine"), Choice{In: "opt"}, "mach runs in llc, not in opt"},
		{llvm14, one("legacy:mach:machine"), passes("mem2reg", "mach"), "mach is a machine pass"},
		{llvm14, one("legacy:default<O2>:hook"), Choice{In: "clang"}, "clang [-flegacy-pass-manager -Xclang -load -Xclang p.so -O2]"},
		{llvm14, one("legacy:old:function"), Choice{In: "clang"}, "clang 14 would not run this pass"},
		{llvm19, one("clang:names:module"), Choice{}, "clang [-Xclang -load -Xclang p.so -Xclang -add-plugin -Xclang names]"},

		{llvm11, nil, Choice{Passes: []string{"mem2reg"}, BuiltinOnly: true}, "opt [-enable-new-pm=0 -mem2reg]"},
		{llvm19, nil, Choice{Passes: []string{"mem2reg"}, BuiltinOnly: true}, "opt [-passes=mem2reg]"},
		{llvm19, nil, Choice{Passes: []string{"mine"}, BuiltinOnly: true}, "LLVM has no pass named mine"},

		{
			llvm19, []discover.Plugin{plugin("a.so", "new:a:module"), plugin("b.so", "new:b:module", "needs:a.so"), plugin("c.so", "broken")},
			passes("b"), "opt [-load-pass-plugin a.so -load-pass-plugin b.so -passes=b]",
		},
		{llvm19, []discover.Plugin{plugin("a.so", "new:a:module"), plugin("c.so", "broken")}, passes("c"), "c.so will not load"},
		{llvm19, []discover.Plugin{plugin("a.so", "new:a:module"), plugin("c.so", "broken:mem2reg")}, passes("mem2reg", "a"), "c.so will not load"},
		{llvm19, []discover.Plugin{plugin("a.so", "new:x:module"), plugin("b.so", "new:x:module")}, passes("x"), "a.so and b.so both have a pass named x"},
		{llvm14, []discover.Plugin{plugin("a.so", "given", "legacy:a:function"), plugin("b.so", "legacy:b:function")}, Choice{}, "-load a.so -load b.so -b]"},
	} {
		plan, err := MakePlan(c.facts, Catalogue{Plugins: c.plugins, Builtin: builtin}, c.choice)
		if got := fmt.Sprint(filepath.Base(plan.Program), " ", plan.Args, err); !strings.Contains(got, c.want) {
			t.Errorf("LLVM %s, %+v: got %s, want %s", c.facts.LLVMVersion, c.choice, got, c.want)
		}
	}
}

func TestVerdictOnARun(t *testing.T) {
	named := Planned{Pass: discover.Pass{Name: "mine", Level: discover.Loop, Runs: []uint64{1}, Adds: []uint64{2}}, Library: "p.so"}
	hook := Planned{Pass: discover.Pass{Name: "default<O2>", Runs: []uint64{1}}, Library: "p.so", Hooked: true}
	stripped := Planned{Pass: discover.Pass{Name: "default<O2>"}, Library: "p.so", Hooked: true}
	for _, c := range []struct {
		pass       Planned
		hits       string
		functions  []string
		want       Outcome
		wantToRead string
	}{
		{named, "11", []string{"f"}, Ran, "[] <nil>"},
		{named, "01", []string{"f"}, Idle, "nothing to work on: the input has no loop] <nil>"},
		{named, "00", []string{"f"}, NotHeld, "never held mine"},
		{named, "", []string{"f"}, Unknown, "[] <nil>"},
		{hook, "0", []string{"f"}, NotHeld, "default<O2> never held the pass"},
		{hook, "0", nil, Idle, "the input defines no function] <nil>"},
		{stripped, "", []string{"f"}, Unknown, "[] <nil>"},
	} {
		plan := Plan{Passes: []Planned{c.pass}}
		outcome := watchFor(plan).outcome(c.pass, c.hits, c.functions != nil)
		result := Result{Prepared: Prepared{Plan: plan, Module: input.Module{Functions: c.functions}}, Outcomes: []Outcome{outcome}}
		if said := fmt.Sprint(result.Verdict()); outcome != c.want || !strings.Contains(said, c.wantToRead) {
			t.Errorf("%s with hits %q: %s, %s", c.pass.Name, c.hits, outcome, said)
		}
	}
}

func TestFunctionByItsCXXName(t *testing.T) {
	functions := []string{"main", "_ZN2ns6squareEi", "_Z3twoi", "_Z3twod"}
	for name, want := range map[string]string{"@main": "main<nil>", "ns::square": "_ZN2ns6squareEi<nil>", "two(double)": "_Z3twod<nil>", "two": "overloaded"} {
		if function, err := findFunction(name, functions); !strings.Contains(fmt.Sprint(function, err), want) {
			t.Errorf("%s: got %q, %v", name, function, err)
		}
	}
}
