package pass

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
)

func TestPlanPicksTheManager(t *testing.T) {
	old := images.Facts{LLVMVersion: "10.0.0", LegacyPasses: true}
	middle := images.Facts{LLVMVersion: "14.0.6", LegacyPasses: true, LegacyFlags: []string{"-enable-new-pm=0"}}
	recent := images.Facts{LLVMVersion: "19.1.7"}
	named := func(name string) *registered {
		return &registered{Passes: []namedPass{{Name: name, Level: "function"}}}
	}
	both := plugin{Path: "p.so", Legacy: named("old"), New: named("new")}
	for _, c := range []struct {
		facts   images.Facts
		plugins []plugin
		asked   []string
		want    string
	}{
		{old, []plugin{both}, nil, "[-load p.so -old]"},
		{middle, []plugin{both}, nil, "[-load-pass-plugin p.so -passes=new]"},
		{middle, []plugin{both}, []string{"mem2reg", "old"}, "[-enable-new-pm=0 -load p.so -mem2reg -old]"},
		{recent, []plugin{both}, []string{"old"}, "LLVM 16 is the last"},
		{recent, []plugin{{Path: "p.so", Legacy: named("old"), New: &registered{Hooks: true}}}, nil, "[-load-pass-plugin p.so -passes=default<O2>]"},
		{old, []plugin{{Path: "p.so", Legacy: &registered{Hooks: true}}}, []string{"x"}, "leave out --pass"},
		{
			recent, []plugin{{Path: "a.so", New: named("a")}, {Path: "b.so", Needs: []string{"a.so"}, New: named("b")}, {Path: "c.so", New: named("c")}},
			[]string{"b"}, "[-load-pass-plugin a.so -load-pass-plugin b.so -passes=b]",
		},
	} {
		p, err := makePlan(c.facts, c.plugins, c.asked, false)
		if got := fmt.Sprint(p.args, err); !strings.Contains(got, c.want) {
			t.Errorf("LLVM %s, %v: got %s, want %s", c.facts.LLVMVersion, c.asked, got, c.want)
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
