//go:build engine

package tests

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/diagnose"
)

// seededBug is a pass of testdata/bugs/bugs.cpp, with what its comments say that tcb must find.
type seededBug struct {
	name, kind, function string
	line, erasedLine     int
	needsSanitizer       bool
}

func seededBugs(t *testing.T) (bugs []seededBug) {
	t.Helper()
	text, err := os.ReadFile("testdata/bugs/bugs.cpp")
	must(t, err)
	mark, erases := regexp.MustCompile(`// (\w+): (\(?)([\w-]+)\)? (\S+)$`), map[string]int{}
	for i, line := range strings.Split(string(text), "\n") {
		if _, comment, _ := strings.Cut(line, "// "); strings.HasSuffix(comment, " erases") {
			erases[strings.TrimSuffix(comment, " erases")] = i + 1
		} else if match := mark.FindStringSubmatch(line); match != nil {
			bugs = append(bugs, seededBug{name: match[1], kind: match[3], function: strings.TrimPrefix(match[4], "-"), line: i + 1, needsSanitizer: match[2] != ""})
		}
	}
	for i := range bugs {
		bugs[i].erasedLine = erases[bugs[i].name]
	}
	if len(bugs) < 20 {
		t.Fatalf("only %d bugs are marked", len(bugs))
	}
	return bugs
}

// findsSeededBugs runs each bug under each pass manager of a toolchain.
func findsSeededBugs(t *testing.T, image images.Image) {
	r := runner{t, t.TempDir(), []string{"TCB_TOOLCHAIN=" + image.Tag}}
	runner{T: t}.run("cp", "-r", "testdata/bugs/.", r.dir).want(0)
	prefixes := []string{"new-"}
	if image.Manifest.LegacyPasses {
		prefixes = append(prefixes, "old-")
	}
	for _, bug := range seededBugs(t) {
		for _, prefix := range prefixes {
			t.Run(prefix+bug.name, func(t *testing.T) { bug.check(runner{t, r.dir, r.env}, prefix+bug.name) })
		}
	}
}

func (bug seededBug) check(r runner, pass string) {
	if bug.kind == "miscompile" {
		var culprit diagnose.Culprit
		must(r.T, json.Unmarshal([]byte(r.tcb("pass", "bisect", "bugs.cpp", "program.c", "--pass", pass, "--json").want(0).stdout), &culprit))
		if culprit.Pass != pass || culprit.Function != bug.function || strings.Count(culprit.Diff, "+++") != 1 {
			r.Errorf("found %+v", culprit)
		}
		return
	}
	args := []string{"pass", "run", "bugs.cpp", "program.c", "--pass", pass, "--json"}
	if bug.needsSanitizer {
		args = append(args, "--sanitize")
	}
	result := r.tcb(args...)
	var report struct{ Finding *diagnose.Finding }
	if err := json.Unmarshal([]byte(result.stdout), &report); err != nil || result.code == 0 || report.Finding == nil || len(report.Finding.Stack) == 0 {
		r.Fatalf("exit code %d, and no line is found:\n%s%s", result.code, result.stdout, result.stderr)
	}
	f, erasedLine := report.Finding, 0
	if f.Freed != nil {
		erasedLine = f.Freed.Line
	}
	if string(f.Kind) != bug.kind || f.Pass != pass || f.Function != bug.function || f.Stack[0].Line != bug.line || erasedLine != bug.erasedLine {
		r.Errorf("want %+v, and found:\n%s", bug, result.stderr)
	}
	if strings.Contains(result.stderr, "PLEASE submit") || strings.Contains(result.stderr, "Stack dump") {
		r.Errorf("LLVM's dump is shown:\n%s", result.stderr)
	}
}

func TestSeededBugs(t *testing.T) {
	t.Parallel()
	findsSeededBugs(t, packaged(t, "14"))
}

// TestFindings plays the scenarios one after the other, in one directory, so that the seeded bugs are compiled once.
func TestFindings(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/findings/*.txtar")
	must(t, err)
	var all txtar.Archive
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		must(t, err)
		all.Comment, all.Files = append(all.Comment, archive.Comment...), append(all.Files, archive.Files...)
	}
	params := scriptParams("", nil, sessionEnv(t, packaged(t, "14"))...)
	params.Dir, params.Files, params.ContinueOnError = "", []string{filepath.Join(t.TempDir(), "findings.txtar")}, true
	must(t, os.WriteFile(params.Files[0], txtar.Format(&all), 0o644))
	copyExamples := params.Setup
	params.Setup = func(e *testscript.Env) error {
		return errors.Join(copyExamples(e), os.CopyFS(e.WorkDir, os.DirFS("testdata/bugs")))
	}
	testscript.Run(t, params)
}

func TestInterruptedReductionKeepsTheBest(t *testing.T) {
	t.Parallel()
	r := inExamples(t, "TCB_TOOLCHAIN="+packaged(t, "14").Tag)
	r.write("slow.cpp", strings.Replace(r.read("count.cpp"), "unsigned Total", `while (F.getName() == "square") asm(""); unsigned Total`, 1))
	input := r.read("two.ll")
	command := exec.Command(tcbPath, "pass", "reduce", "slow.cpp", "two.ll", "--timeout", "1s")
	var messages strings.Builder
	command.Dir, command.Env, command.Stderr = r.dir, append(os.Environ(), r.env...), &messages
	must(t, command.Start())
	eventually(t, "a first reduction is written", func() bool {
		_, err := os.Stat(filepath.Join(r.dir, "reduced.ll"))
		return err == nil
	})
	must(t, command.Process.Signal(os.Interrupt))
	if _ = command.Wait(); command.ProcessState.ExitCode() != 130 || !strings.Contains(messages.String(), "reduced.ll has the smallest input so far") {
		t.Errorf("%v\n%s", command.ProcessState, &messages)
	}
	if kept := r.read("reduced.ll"); !strings.Contains(kept, "; RUN: ") || !strings.Contains(kept, "@square") || r.read("two.ll") != input {
		t.Errorf("kept:\n%s", kept)
	}
}
