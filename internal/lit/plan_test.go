package lit

import (
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
)

// plugin has the named passes, or a hook if there are none.
func plugin(name string, manager discover.Manager, passes ...string) discover.Plugin {
	registered := &discover.Registered{}
	for _, pass := range passes {
		registered.Passes = append(registered.Passes, discover.Pass{Name: pass})
	}
	if len(passes) == 0 {
		registered.Hook = &discover.Pass{Name: "default<O2>"}
	}
	return discover.Plugin{
		Library:  compile.Library{Name: name, Path: "/p/" + name, Built: "/build/" + name},
		Findings: discover.Findings{Registered: map[discover.Manager]*discover.Registered{manager: registered}},
	}
}

func TestPlan(t *testing.T) {
	facts := map[int]images.Facts{
		11: {LLVMVersion: "11.0.1", LegacyPasses: true},
		14: {LLVMVersion: "14.0.6", LegacyPasses: true, LegacyFlags: []string{"-enable-new-pm=0"}},
		19: {LLVMVersion: "19.1.7"},
	}
	user := plugin("user.so", discover.New, "use")
	user.Needs = []compile.Library{{Path: "/p/libA.so"}}
	project := []discover.Plugin{
		plugin("libA.so", discover.New, "a"), plugin("old.so", discover.Legacy, "old"), plugin("hook.so", discover.New), user,
		plugin("x/same.so", discover.New, "same"), plugin("y/same.so", discover.New, "same"), {Library: compile.Library{Name: "bad.so"}, Findings: discover.Findings{Failure: "bad.so will not load"}},
	}
	const a, hook = "-load /p/libA.so -load-pass-plugin /p/libA.so ", "-load /p/hook.so -load-pass-plugin /p/hook.so "
	for _, c := range []struct {
		major         int
		testLoads     bool
		command       string
		want, refusal string
	}{
		{major: 14, command: "opt -passes=function(mem2reg,a) -S", want: a + "-passes=function(mem2reg,a) -S"},
		{major: 19, command: "opt -p a", want: a + "-p a"},
		{major: 14, command: "opt -passes=mem2reg", want: "-passes=mem2reg"},
		{major: 14, command: "opt -passes=use", want: "-load /p/libA.so -load /p/user.so -load-pass-plugin /p/libA.so -load-pass-plugin /p/user.so -passes=use"},
		{major: 14, command: "opt -old", want: "-enable-new-pm=0 -load /p/old.so -old"},
		{major: 14, command: "opt -old --enable-new-pm=false", want: "-load /p/old.so -old --enable-new-pm=false"},
		{major: 11, command: "opt -old", want: "-load /p/old.so -old"},
		{major: 19, command: "opt -old", refusal: "runs none"},
		{major: 14, command: "opt -passes=old", refusal: "write it as -old"},
		{major: 14, command: "llc -run-pass old", want: "-load /p/old.so -run-pass old"},
		{major: 14, command: "llc -O2", want: "-O2"},
		{major: 14, command: "opt -O2", want: hook + "-O2"},
		{major: 14, testLoads: true, command: "opt -O2", want: "-O2"},
		{major: 14, command: "opt -load-pass-plugin=stale/hook.so --load-pass-plugin LLVMHook.dylib -O2", want: hook + "-O2"},
		{major: 14, command: "opt -load ./a.so -passes=a", want: a + "-passes=a"},
		{major: 14, command: "opt -load other.so", refusal: "none of the libraries that tcb built"},
		{major: 14, command: "opt -load /opt/llvm/lib/missing.so", refusal: "none of the libraries that tcb built"},
		{major: 14, command: "opt -load /opt/llvm/lib/Polly.so", want: "-load /opt/llvm/lib/Polly.so"},
		{major: 14, command: "opt -load bad.so", refusal: "will not load"},
		{major: 14, command: "opt -load " + onlyPlugin, refusal: "%plugin could be any of"},
		{major: 14, command: "opt -passes=same", refusal: "each have a pass named same"},
		{major: 14, command: "opt -load b/y/same.so -passes=same", want: "-load /p/y/same.so -load-pass-plugin /p/y/same.so -passes=same"},
		{major: 14, command: "clang -O2 a.c", want: "-O2 a.c"},
		{major: 14, command: "clang -fpass-plugin=hook.so -fpass-plugin=./hook.so -Xclang -load -Xclang old.so a.c", want: "-fpass-plugin=/p/hook.so -Xclang -load -Xclang /p/old.so a.c"},
	} {
		l := loader{facts: facts[c.major], plugins: project, exists: func(path string) bool { return !strings.Contains(path, "missing") }}
		words := strings.Fields(c.command)
		plan, err := l.plan(call{program: words[0], dir: "/home/me", args: words[1:]}, c.testLoads)
		if got := strings.Join(plan.Args, " "); got != c.want || (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s on %d gives %q, %v; want %q, %q", c.command, c.major, got, err, c.want, c.refusal)
		}
	}
}

func TestSplitPasses(t *testing.T) {
	for _, c := range [][3]string{
		{"opt -load x.so -enable-new-pm=0 -mem2reg -verbose -mine -O1 -S -o out", "mem2reg mine O1", "-verbose"},
		{"opt -passes=a,b -mine -label x -disable-output -", "a,b", "-mine -label x"},
		{"llc -x mir -run-pass=mine -O2 -o /dev/null", "mine", "-O2"},
	} {
		words := strings.Fields(c[0])
		passes, rest := splitPasses(words[0], 14, words[1:], func(flag string) bool { return flag == "mem2reg" || flag == "mine" })
		if !slices.Equal(passes, strings.Fields(c[1])) || !slices.Equal(rest, strings.Fields(c[2])) {
			t.Errorf("%s gives %q and %q", c[0], passes, rest)
		}
	}
}
