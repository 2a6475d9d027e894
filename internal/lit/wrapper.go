package lit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// wrapper.sh connects to wrapperPort and sends its name, $TCB_TEST, its pid, its directory, the file on its stdin, the number of
// arguments and the arguments. The answer is "exec", a file to save stdin in or nothing, and a command line; or "refuse" and a
// message. NUL ends each field.
const wrapperPort = 5042

const wrapperDir = workDir + "/bin"

// call is one run of a wrapper.
type call struct {
	// program is opt, llc, clang or clang++.
	program string
	test    string
	pid     int
	dir     string
	// stdin is a file that holds the program's standard input, or is empty.
	stdin string
	args  []string

	// plan is what tcb made of it, unless there is a refusal.
	plan     plan
	refusal  error
	outcomes func() []pass.Outcome
}

// wrappers answers the wrappers' calls, and keeps them.
type wrappers struct {
	loader
	built pass.Suite
	view  memo.View
	ui    *ui.UI
	// keepInput saves what each call reads from a pipe, for a debugger.
	keepInput bool

	mu    sync.Mutex
	paths func() map[string]string
	calls map[string][]call
	count int
	said  []string
}

func (w *wrappers) install() error {
	script, err := scripts.ReadFile("scripts/wrapper.sh")
	for _, program := range []string{"opt", "llc", "clang", "clang++"} {
		for _, name := range []string{program, program + "-" + strconv.Itoa(w.facts.Major())} {
			err = errors.Join(err, w.view.WriteFile(wrapperDir+"/"+name, script, 0o755))
		}
	}
	return err
}

// reset forgets the calls so far. list is called when the first test runs, by which time lit has found them all.
func (w *wrappers) reset(list func() []listed) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = map[string][]call{}
	w.paths = sync.OnceValue(func() map[string]string {
		paths := map[string]string{}
		for _, test := range list() {
			paths[test.ID] = test.Path
		}
		return paths
	})
}

func (w *wrappers) serve(conn io.ReadWriteCloser) {
	fields := session.NewFields(conn)
	program, _, _ := strings.Cut(fields.Text(), "-")
	c := call{program: program, test: fields.Text(), pid: fields.Number(), dir: fields.Text(), stdin: fields.Text(), args: fields.List()}
	if fields.Err == nil {
		_, _ = io.WriteString(conn, strings.Join(w.answer(c), "\x00")+"\x00")
	}
}

func (w *wrappers) answer(c call) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A suite's configuration may ask a program for its version before any test runs.
	if c.test == "" {
		return slices.Concat([]string{"exec", "", images.Bin + "/" + c.program}, c.args)
	}
	w.count++
	file := fmt.Sprintf("%s/calls/%d", workDir, w.count)
	c.plan, c.refusal = w.plan(c, readText(w.paths()[c.test]).loadsPlugin())
	command := append([]string{c.plan.Program}, c.plan.Args...)
	if c.refusal == nil && len(c.plan.Passes) > 0 {
		command, c.outcomes, c.refusal = w.built.Watch(c.plan.Plan, file)
	}
	var save string
	if c.refusal == nil && w.keepInput && c.stdin == "" && !c.isClang() && inputIndex(c, w.exists) < 0 {
		save = file + ".input"
		c.stdin, c.refusal = save, w.view.WriteFile(save, nil, 0o644)
	}
	w.calls[c.test] = append(w.calls[c.test], c)
	if c.refusal != nil {
		return []string{"refuse", c.refusal.Error()}
	}
	for _, note := range c.plan.Notes {
		if !slices.Contains(w.said, note) {
			w.said = append(w.said, note)
			w.ui.Note("%s", note)
		}
	}
	return append([]string{"exec", save}, command...)
}

func (c call) isClang() bool { return strings.HasPrefix(c.program, "clang") }

// callsOf returns a test's calls as they were started. The commands of a pipeline may reach tcb in any order.
func (w *wrappers) callsOf(test string) []call {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(slices.Values(w.calls[test]), func(a, b call) int { return cmp.Compare(a.pid, b.pid) })
}

// evidence sums up the calls of a test that has ended.
func (w *wrappers) evidence(test string) evidence {
	e := evidence{loadFailure: w.failure()}
	for _, c := range w.callsOf(test) {
		e.refusal = cmp.Or(e.refusal, c.refusal)
		if c.refusal == nil && c.outcomes != nil {
			e.outcomes = append(e.outcomes, c.outcomes()...)
		}
		if c.plan.unwatched {
			e.outcomes = append(e.outcomes, pass.Unknown)
		}
	}
	return e
}
