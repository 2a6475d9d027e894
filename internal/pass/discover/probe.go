package discover

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

// Library compiles one of tcb's C++ files into a library for the session's opt, once for each image.
// Its copies of inline functions stay local, so that they take the place of neither LLVM's nor the pass's.
func Library(ctx context.Context, m *memo.Memo, facts images.Facts, sources fs.FS, name string) (string, error) {
	const dir = session.Scripts + "/native/"
	return m.Native(ctx, sources, memo.Native{Name: name + ".so", Slow: true, Args: slices.Concat(
		[]string{compile.CXX}, facts.CXXFlags, []string{"-w", "-fno-access-control", "-fPIC", "-shared", "-Wl,-z,nodelete", "-Wl,--version-script=" + dir + "exports.map", dir + name + ".cpp"},
	)})
}

var probes = map[Manager]string{Legacy: "legacy_probe", New: "pipeline_probe", Frontend: "clang_probe"}

// Prepare compiles a manager's probe ahead of its use.
func (f Finder) Prepare(ctx context.Context, manager Manager) (string, error) {
	return Library(ctx, f.Memo, f.Session.Image.Manifest.Facts, Scripts, probes[manager])
}

// probeRequest holds the lists that a probe reads, each from the file $TCB_PROBE.NAME, one item a line.
type probeRequest struct{ libraries, candidates, asked []string }

// record is a line of the file $TCB_PROBE.report: a kind, and fields after tabs. The kind "loaded" says that the plugin works.
type record []string

func (r record) field(i int) string {
	if i >= len(r) {
		return ""
	}
	return r[i]
}

func (r record) address(i int) uint64 {
	address, _ := strconv.ParseUint(r.field(i), 10, 64)
	return address
}

// loadFailure says why a program could not load a plugin.
type loadFailure string

func (l loadFailure) Error() string { return string(l) }

// probe runs a manager's probe in a program.
func (f Finder) probe(ctx context.Context, program string, manager Manager, request probeRequest, trace *memo.Trace) ([]record, error) {
	library, err := f.Prepare(ctx, manager)
	if err != nil {
		return nil, err
	}
	stem := session.Work + "/probes/" + rand.Text()
	for name, lines := range map[string][]string{"libraries": request.libraries, "candidates": request.candidates, "asked": request.asked} {
		if err := f.view().WriteFile(stem+"."+name, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
			return nil, err
		}
	}
	args := []string{program, "-load", library}
	if program == images.Clang {
		args = slices.Insert(args, 1, "-cc1")
	}
	var messages strings.Builder
	err = f.Memo.Run(ctx, f.Session, session.Command{
		Args: slices.Concat(f.Wrapper, args), Env: []string{"TCB_PROBE=" + stem, "LLVM_DISABLE_SYMBOLIZATION=1"}, Stdout: &messages, Stderr: &messages,
	}, trace)
	// A plugin's constructors may write files too, and will again in the real run.
	trace.ForgetWrites()
	status, exited := errors.AsType[session.ExitStatus](err)
	if err != nil && (!exited || status == session.Killed) {
		return nil, compile.Explain(err, "cannot look for passes")
	}
	report, _ := f.view().ReadFile(stem+".report", nil)
	var records []record
	for line := range strings.Lines(string(report)) {
		records = append(records, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	if slices.ContainsFunc(records, func(r record) bool { return r[0] == "loaded" }) {
		return records, nil
	}
	lines := slices.DeleteFunc(strings.Split(messages.String(), "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "PLEASE submit") })
	reason := cmp.Or(append(lines, filepath.Base(program)+" printed nothing")...)
	if status > 128 {
		reason = fmt.Sprintf("it crashes while it is loaded (signal %d); %s", status-128, reason)
	}
	return nil, loadFailure(reason)
}
