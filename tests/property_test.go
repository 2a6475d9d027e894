//go:build engine && linux

package tests

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestRandomChanges changes a project of each kind at random. After each change, tcb must give the result of a plain
// build in a clean copy. TCB_TEST_SEED chooses the changes, and TCB_TEST_STEPS is their number over all three kinds.
// By default each kind of project gets each kind of change once.
func TestRandomChanges(t *testing.T) {
	t.Parallel()
	kinds := []buildKind{looseFiles, cmakeProject, makeProject}
	seed := numberFromEnv(t, "TCB_TEST_SEED", 1)
	steps := (numberFromEnv(t, "TCB_TEST_STEPS", len(kinds)*len(changes)) + len(kinds) - 1) / len(kinds)
	plain := startPlainBuilder(t)
	for number, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			p := newRandomProject(t, kind, rand.New(rand.NewPCG(uint64(seed), uint64(number))))
			results := map[string]bool{}
			compare := func(step int) {
				got := p.tcb(p.arguments()...)
				want := plain.result(p)
				if got.code != 0 || sortedLines(got.stdout) != want {
					t.Fatalf("seed %d, step %d: tcb %s\nexited with %d and printed:\n%s\nA plain build prints:\n%s\nstderr:\n%s",
						seed, step, strings.Join(p.arguments(), " "), got.code, sortedLines(got.stdout), want, got.stderr)
				}
				results[want] = true
			}
			compare(0)
			var order []int
			for step := 1; step <= steps; step++ {
				if len(order) == 0 {
					order = p.random.Perm(len(changes))
				}
				t.Logf("step %d: %s", step, changes[order[0]](p))
				order = order[1:]
				compare(step)
			}
			t.Logf("seed %d: %d steps with no difference, %d distinct results, %d saves during a run", seed, steps, len(results), p.savesDuringRun)
			if len(results) < steps/2 {
				t.Error("too few of the changes altered the result")
			}
		})
	}
}

func numberFromEnv(t *testing.T, name string, fallback int) int {
	t.Helper()
	number, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	must(t, err)
	return number
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.Lines(text)), "")
}

// plainBuilder is a shell in a container of the toolchain's image, with no tcb involved.
type plainBuilder struct {
	dir      string
	commands io.Writer
	output   *bufio.Reader
}

// To keep a step cheap, the plain builds share a precompiled llvm/Pass.h. They share nothing of the project's.
const plainSetUp = `export CXX=clang++-16 BASE_FLAGS="-fPIC -I$LLVM_HOME/include"
$CXX $BASE_FLAGS -fpch-instantiate-templates -x c++-header $LLVM_HOME/include/llvm/Pass.h -o /tmp/Pass.pch
BASE_FLAGS="$BASE_FLAGS -include-pch /tmp/Pass.pch"
`

func startPlainBuilder(t *testing.T) plainBuilder {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("docker", "run", "--rm", "--interactive", "--network=none", "--volume="+dir+":/copy:ro", "--tmpfs=/tmp:exec", packaged(t, "14").Tag, "sh")
	commands, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = os.Stderr
	must(t, cmd.Start())
	t.Cleanup(func() {
		commands.Close()
		_ = cmd.Wait()
	})
	_, err = io.WriteString(commands, plainSetUp)
	must(t, err)
	return plainBuilder{dir, commands, bufio.NewReader(output)}
}

// result builds a clean copy of the project's files, runs the pass, and returns its sorted output.
func (b plainBuilder) result(p *randomProject) string {
	p.Helper()
	p.export(b.dir + "/tree")
	_, err := fmt.Fprintf(b.commands, `(set -e; rm -rf /tmp/tree; cp -a /copy/tree /tmp; cd /tmp/tree
		%s >/tmp/log
		opt -enable-new-pm=0 -load "$(find . -name '*.so')" -report -disable-output two.ll) </dev/null 2>&1; printf '%%d\0' $?`+"\n", p.plainCommand())
	must(p.T, err)
	answer, err := b.output.ReadString(0)
	must(p.T, err)
	output, built := strings.CutSuffix(answer, "\n0\x00")
	if !built {
		p.Fatalf("the plain build failed: %s\n%s", p.plainCommand(), answer)
	}
	return sortedLines(output + "\n")
}
