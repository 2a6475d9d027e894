//go:build engine && source

package tests

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	baselineOpt = "/manual/build/bin/opt"
	ourOpt      = "/opt/llvm/bin/opt"
)

// comparison runs commands where both tcb's opt and the hand-built one of `make bench` are.
type comparison struct {
	runner
	docker []string
}

func (c comparison) exec(args ...string) result {
	c.Helper()
	return c.run("docker", append(slices.Clone(c.docker), args...)...)
}

func TestAgainstBaseline(t *testing.T) {
	cache, err := os.UserCacheDir()
	must(t, err)
	baseline := filepath.Join(cache, "tcb-dev/baseline-9")
	if _, err := os.Stat(baseline + "/build/bin/opt"); err != nil {
		t.Fatal("there is no hand-built opt to compare with; run make bench first")
	}
	image := debugBuild(t, "9")
	open := func(t *testing.T) comparison {
		r := runner{T: t, dir: t.TempDir()}
		must(t, os.CopyFS(r.dir, os.DirFS("testdata/baseline")))
		return comparison{r, []string{
			"run", "--rm", "--network=none", fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid()), "--workdir=/here", "--volume=" + r.dir + ":/here",
			"--volume=" + baseline + ":/manual:ro", "--volume=" + downloaded(t, image.Manifest.Sources[len(image.Manifest.Sources)-1].SHA256) + ":/source.tar:ro", image.Tag,
		}}
	}
	t.Run("debugging", func(t *testing.T) { compareDebugging(open(t)) })
	t.Run("lit", func(t *testing.T) { compareLit(open(t)) })
}

// brokenByGCC expect "llvm::Module" or "llvm::Function" where opt prints a type's name. g++ 12 gives LLVM 9 that name with no "llvm::".
var brokenByGCC = []string{
	"Transforms/Inline/cgscc-incremental-invalidate.ll", "Transforms/Inline/clear-analyses.ll", "Transforms/LoopRotate/pr35210.ll",
	"Transforms/LoopUnroll/unroll-loop-invalidation.ll", "Transforms/SCCP/ipsccp-preserve-analysis.ll", "Transforms/SCCP/preserve-analysis.ll",
	"Transforms/SROA/dead-inst.ll",
}

func compareLit(c comparison) {
	c.exec("sh", "-ec", `tar -xf /source.tar --strip-components=2 --wildcards '*/llvm/test/Transforms' '*/llvm/test/Analysis'; mv lit.cfg.py test`).want(0)
	outcomes := func(opt string) map[string]string {
		found := map[string]string{}
		out := c.exec("env", "OPT="+opt, "python3", "-B", "/manual/llvm/utils/lit/lit.py", "test")
		for _, match := range regexp.MustCompile(`(?m)^([A-Z]+): LLVM :: (\S+) \(`).FindAllStringSubmatch(out.stdout, -1) {
			found[match[2]] = match[1]
		}
		if len(found) == 0 {
			c.Fatal(out.stdout + out.stderr)
		}
		return found
	}
	ours, theirs := outcomes(ourOpt), outcomes(baselineOpt)
	counts := map[string]int{}
	for name, outcome := range theirs {
		want := outcome
		if slices.Contains(brokenByGCC, name) {
			want = "PASS"
		}
		if counts[outcome]++; ours[name] != want {
			c.Errorf("%s: %s by hand, %s with tcb", name, outcome, ours[name])
		}
	}
	if c.Log(counts); counts["PASS"] < len(theirs)*8/10 || len(ours) != len(theirs) {
		c.Error("too few tests pass for the comparison to mean much")
	}
}

type place struct {
	File, Function string
	Line           int
}

type observation struct {
	Places map[string][]place
	Stops  map[string][]string
}

func (c comparison) observe(opt string, places, stops []string) (seen observation) {
	c.Helper()
	asked, err := json.Marshal(map[string]any{"Places": places, "Stops": stops})
	must(c.T, err)
	c.write("places.json", string(asked))
	c.exec("env", "REPORT=report.json", "gdb", "-nx", "-batch", "-x", "observe.py", opt).want(0)
	must(c.T, json.Unmarshal([]byte(c.read("report.json")), &seen))
	return seen
}

// sampleFunctions takes 20 each of the exported, the file-static and the inline functions.
func (c comparison) sampleFunctions() (names []string) {
	symbols := c.exec("nm", "--demangle", baselineOpt).want(0).stdout
	random := rand.New(rand.NewPCG(1, 2))
	for _, pattern := range []string{`T (llvm::\w+::[a-z]\w{14,})\(`, `t ([a-z][A-Za-z]{14,})\(`, `[tW] (llvm::\w+::[a-z]\w{14,})\(`} {
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(`(?m)^\w+ `+pattern).FindAllStringSubmatch(symbols, -1) {
			found[match[1]] = true
		}
		all := slices.Sorted(maps.Keys(found))
		for _, i := range random.Perm(len(all))[:20] {
			names = append(names, all[i])
		}
	}
	return names
}

func compareDebugging(c comparison) {
	stops := []string{
		"llvm::FPPassManager::runOnFunction", "llvm::InstCombiner::visitMul", "llvm::SROA::runOnAlloca", "llvm::GVN::processBlock",
		"llvm::InlineFunction", "llvm::ScalarEvolution::computeBackedgeTakenCount", "llvm::LLParser::ParseFunctionBody", "llvm::LPPassManager::runOnFunction",
		"llvm::LoopVectorizePass::processLoop", "combineInstructionsOverFunction", "llvm::ReassociatePass::BuildRankMap", "llvm::MemorySSA::buildMemorySSA",
	}
	names := c.sampleFunctions()
	theirs := c.observe(baselineOpt, names, stops)
	want := maps.Clone(theirs.Places)
	for _, name := range names {
		if len(want[name]) == 0 {
			c.Fatalf("%s does not resolve by hand", name)
		}
		first := want[name][0]
		want[fmt.Sprintf("%s:%d", first.File, first.Line)] = []place{first}
	}
	ours := c.observe(ourOpt, slices.Sorted(maps.Keys(want)), stops)
	// The two compilers may begin a function on different lines of it.
	for name, places := range want {
		for _, p := range places {
			if !slices.ContainsFunc(ours.Places[name], func(q place) bool { return q.File == p.File && q.Function == p.Function }) {
				c.Errorf("%s: %v by hand, %v with tcb", name, p, ours.Places[name])
			}
		}
	}
	variables := 0
	for _, stop := range stops {
		if len(theirs.Stops[stop]) == 0 {
			c.Errorf("%s was not reached by hand", stop)
		}
		for _, name := range theirs.Stops[stop] {
			if variables++; !slices.Contains(ours.Stops[stop], name) {
				c.Errorf("%s: %s cannot be read; only %s can", stop, name, strings.Join(ours.Stops[stop], ", "))
			}
		}
	}
	c.Logf("%d places by name and line, and %d variables at %d stops", len(want), variables, len(stops))
}
