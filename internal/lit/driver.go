package lit

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

//go:embed scripts
var scripts embed.FS

// Paths in a session. outputDir is emptied before each run of lit, and holds all that the tests write.
const (
	workDir     = session.Work + "/lit"
	outputDir   = workDir + "/output"
	planPath    = outputDir + "/plan.json"
	listingPath = outputDir + "/listing.json"
	resultsPath = outputDir + "/results.json"
)

// driverPlan is what run_lit.py reads.
type driverPlan struct {
	found
	// Paths choose among the tests of the suites.
	Paths                               []string
	BuildDir, Wrappers, Output, Listing string
	// Variables name those of the session that tests get. lit would drop them.
	Variables, Features []string
	// Substitutions pair a regular expression with its replacement.
	Substitutions [][2]string
	// Timeout is in seconds.
	Timeout float64
	// ListOnly writes the listing, with its Runs, and runs no test.
	ListOnly bool
}

// listed is an entry of the listing that run_lit.py writes before the tests run.
type listed struct {
	// ID is lit's name for the test, and the value of $TCB_TEST in it.
	ID, Path string
	// OwnSuite says that it belongs to a suite of the project's.
	OwnSuite bool
	// Runs are the lines that hold "RUN:", after all substitutions but %s and %t.
	Runs []string
}

// features are what REQUIRES and UNSUPPORTED lines can ask about a toolchain.
func features(facts images.Facts) []string {
	all := []string{"llvm-" + strconv.Itoa(facts.Major()), "plugins"}
	if facts.Assertions {
		all = append(all, "asserts")
	}
	if facts.LegacyPasses {
		all = append(all, "legacy-pass-manager")
	}
	for _, target := range facts.Targets {
		all = append(all, strings.ToLower(target)+"-registered-target")
	}
	return all
}

func (r *runner) plan(listOnly bool) driverPlan {
	plan := driverPlan{
		found: r.found, Paths: r.Paths, BuildDir: r.built.BuildDir, Wrappers: wrapperDir, Output: outputDir, Listing: listingPath,
		Variables: []string{"HOME", "TMPDIR"}, Features: features(r.wrappers.facts), Timeout: r.Timeout.Seconds(), ListOnly: listOnly,
	}
	for _, pair := range r.job.Session.Env {
		name, _, _ := strings.Cut(pair, "=")
		plan.Variables = append(plan.Variables, name)
	}
	libraryDir := workDir
	if libraries := r.built.Built.Libraries; len(libraries) > 0 {
		libraryDir = filepath.Clean(strings.TrimSuffix(libraries[0].Path, libraries[0].Name))
	}
	plan.Substitutions = [][2]string{{"%(?:shlib|plugin)ext", ".so"}, {"%(?:llvm)?shlibdir", libraryDir}, {`%plugin\b`, onlyPlugin}}
	return plan
}

// callLit runs lit, and returns the tests that it found. A test that fails is no error.
func (r *runner) callLit(ctx context.Context, listOnly bool) (tests []listed, err error) {
	plan, err := json.Marshal(r.plan(listOnly))
	if err := errors.Join(err, r.view.Reset(outputDir), r.view.WriteFile(planPath, plan, 0o644)); err != nil {
		return nil, err
	}
	for _, name := range []string{"run_lit.py", "suite/lit.cfg"} {
		content, err := scripts.ReadFile("scripts/" + name)
		if err := errors.Join(err, r.view.WriteFile(workDir+"/"+name, content, 0o644)); err != nil {
			return nil, err
		}
	}
	toolchain := r.job.Session.Image.Manifest.ShortName()
	if !r.wrappers.exists(images.Bin + "/lit") {
		return nil, fmt.Errorf("%s has no lit; name another toolchain with --toolchain, and see: tcb ls", toolchain)
	}
	step := r.ui.Start("test on " + toolchain)
	defer step.Drop()
	var messages strings.Builder
	// lit insists on an input, though the script chooses the tests.
	args := []string{"/usr/bin/python3", "-Bu", workDir + "/run_lit.py", planPath, "-j", strconv.Itoa(compile.Jobs), "-o", resultsPath, workDir}
	err = r.job.Session.Call(ctx, session.Command{Args: args, Dir: outputDir, Stdout: progress{step}, Stderr: &messages})
	if errors.Is(err, session.ExitStatus(1)) && r.view.Exists(resultsPath, nil) {
		err = nil
	}
	if err != nil && !r.view.Exists(listingPath, nil) {
		return nil, compile.Explain(err, "lit cannot load the tests' configuration:\n%s\n"+
			"If CMake configures this suite, give the project's directory as SOURCE, and any option that turns its tests on with -D NAME=VALUE", strings.TrimSpace(messages.String()))
	} else if err != nil {
		return nil, compile.Explain(err, "lit ended before the tests did:\n%s", strings.TrimSpace(messages.String()))
	}
	if err := r.readJSON(listingPath, &tests); err != nil {
		return nil, err
	}
	slices.SortStableFunc(tests, func(a, b listed) int { return strings.Compare(a.Path, b.Path) })
	return tests, r.checkListing(tests)
}

func (r *runner) readJSON(path string, into any) error {
	content, err := r.view.ReadFile(path, nil)
	if err == nil {
		err = json.Unmarshal(content, into)
	}
	if err != nil {
		return fmt.Errorf("cannot read lit's results: %w", err)
	}
	return nil
}

// test runs the tests, and judges each by what lit and the wrappers saw.
func (r *runner) test(ctx context.Context) (results []Result, err error) {
	r.wrappers.reset(func() (tests []listed) {
		_ = r.readJSON(listingPath, &tests)
		return tests
	})
	tests, err := r.callLit(ctx, false)
	if err != nil {
		return nil, err
	}
	var ran struct {
		Tests []struct {
			Name, Output string
			Code         Status
			Elapsed      float64
		}
	}
	if err := r.readJSON(resultsPath, &ran); err != nil {
		return nil, err
	}
	byID := map[string]Result{}
	for _, test := range ran.Tests {
		byID[test.Name] = Result{Status: test.Code, Seconds: test.Elapsed, Output: test.Output}
	}
	repeats := map[string]int{}
	for _, test := range tests {
		result, ok := byID[test.ID]
		if !ok {
			result = Result{Status: Unresolved, Reason: "lit did not run the test"}
		}
		result.Name, result.Path, result.id = r.name(test.Path), test.Path, test.ID
		// Several suites may run the same file.
		if repeats[test.Path]++; repeats[test.Path] > 1 {
			result.Name += fmt.Sprintf(" (%d)", repeats[test.Path])
		}
		seen := r.wrappers.evidence(test.ID)
		seen.text, seen.ownSuite, seen.timeout = readText(test.Path), test.OwnSuite, r.Timeout
		results = append(results, seen.judge(result))
	}
	return results, nil
}

// progress shows the count that ends lit's line for each test.
type progress struct{ step *ui.Step }

var testCount = regexp.MustCompile(`\((\d+ of \d+)[,)]`)

func (p progress) Write(data []byte) (int, error) {
	for _, match := range testCount.FindAllSubmatch(data, -1) {
		p.step.Status(string(match[1]))
	}
	return len(data), nil
}
