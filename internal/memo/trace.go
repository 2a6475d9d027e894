package memo

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tcb-dev/tcb/internal/session"
)

// Trace collects what some commands looked at and wrote. Several goroutines may add to it.
type Trace struct {
	// Derived are directories whose content follows from the work's key and its other inputs. What lies there is no input.
	Derived []string

	mu     sync.Mutex
	inputs map[Input]bool
	writes map[string]bool
	// unsure says that the inputs are incomplete, or changed during the work.
	unsure bool
}

func (t *Trace) derived(path string) bool {
	return slices.ContainsFunc(t.Derived, func(dir string) bool { return session.Within(path, dir) })
}

func (t *Trace) add(input Input) {
	if t == nil || input.Kind != Unseen && t.derived(input.Path) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inputs == nil {
		t.inputs = map[Input]bool{}
	}
	t.inputs[input] = true
}

// Wrote adds an output.
func (t *Trace) Wrote(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writes == nil {
		t.writes = map[string]bool{}
	}
	t.writes[path] = true
}

// Writes lists the paths that the commands wrote, or tried to.
func (t *Trace) Writes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.writes))
}

// ForgetWrites leaves the outputs so far out of the record.
func (t *Trace) ForgetWrites() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writes = nil
}

// Unsure keeps the work from being recorded.
func (t *Trace) Unsure() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsure = true
}

// Observation is a line of the tracer's log: three fields, each ended by NUL. The last has the action "e" and says that the log is whole.
type Observation struct {
	// Action is a Kind, or "w" for an attempt to write.
	Action Kind
	// State is what the session had at the Path just before, or "changed" at the end for a file that changed after it was read.
	State string
	// Path is absolute, and otherwise as the command spelled it.
	Path string
}

const write Kind = "w"

// Observe runs a command under the tracer. whole is false if the log may lack something.
func (m *Memo) Observe(ctx context.Context, in *session.Session, command session.Command) (log []Observation, whole bool, err error) {
	tracer, err := m.Native(ctx, Scripts, Native{Name: "tracer", Args: []string{"clang-16", "-O1", "-w", source("tracer.c"), "-l:libcrypto.so.3"}})
	if err != nil {
		return nil, false, err
	}
	path := session.Scratch + "/trace-" + rand.Text()
	command.Args = append([]string{tracer, path}, command.Args...)
	failure := in.Call(ctx, command)
	file, err := in.Files(ctx).Open(path)
	if err != nil {
		return nil, false, cmp.Or(failure, err)
	}
	text, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size))
	for fields := range slices.Chunk(strings.Split(string(text), "\x00"), 3) {
		if len(fields) == 3 && fields[0] == "e" {
			whole = true
		} else if len(fields) == 3 {
			log = append(log, Observation{Kind(fields[0]), fields[1], fields[2]})
		}
	}
	return log, whole, cmp.Or(failure, err)
}

// Run runs a command, and adds what it looked at and wrote to a trace.
// It fails with an UnseenError if the command missed a file only because the session does not have it.
func (m *Memo) Run(ctx context.Context, in *session.Session, command session.Command, trace *Trace) error {
	log, whole, err := m.Observe(ctx, in, command)
	if !whole {
		trace.Unsure()
	}
	return cmp.Or(View{in.Mounts}.absorb(log, in.Dir, trace), err)
}

// UnseenError names a host file that a build looked for, and that the session does not have.
type UnseenError struct{ Path string }

func (e UnseenError) Error() string {
	return fmt.Sprintf("the build looks for %s, which is outside what a session can see; add --mount %[1]s, or list it under mount in tcb.toml", e.Path)
}

// absorb checks each observation against the host. The two differ if a file was saved meanwhile.
func (v View) absorb(log []Observation, home string, trace *Trace) (err error) {
	written := map[string]bool{}
	for _, seen := range log {
		if seen.Action == write {
			// A link that the command made is an output itself.
			parent, name := filepath.Split(strings.TrimRight(seen.Path, "/"))
			path := filepath.Join(v.resolve(parent, trace.add), name)
			written[path], written[v.resolve(path, trace.add)] = true, true
			trace.Wrote(path)
		}
	}
	for _, seen := range log {
		path := v.resolve(seen.Path, trace.add)
		_, mounted := v.Mounts.OnHost(path)
		switch {
		case seen.Action == write || written[path] || trace.derived(path) && mounted:
		case mounted:
			state := v.look(path, seen.Action)
			if strings.TrimSuffix(state, executable) != seen.State || seen.Action == Read && v.tellsTime(path) {
				trace.Unsure()
			}
			trace.add(Input{path, seen.Action, state})
		case seen.State == absent && v.isUsers(seen.Path, path, home):
			if v.look(path, Unseen) == absent {
				trace.add(Input{path, Unseen, absent})
			} else if err == nil && !inHostLLVM(path) {
				err = UnseenError{path}
			}
		case seen.Action == Read && seen.State != absent && !strings.HasPrefix(seen.State, "dir") && !session.Within(path, "/usr") &&
			(session.Within(path, session.Scratch) || !session.InImage(path)):
			// It is a temporary file of another command.
			trace.Unsure()
		}
	}
	return err
}

var (
	sourceFile = regexp.MustCompile(`(?i)\.(c|cc|cpp|cxx|h|hh|hpp)$`)
	timeMacro  = regexp.MustCompile(`__(TIME|DATE|TIMESTAMP)__`)
)

// tellsTime reports whether a file is C or C++ that compiles differently as time passes.
func (v View) tellsTime(path string) bool {
	if !sourceFile.MatchString(path) {
		return false
	}
	text, _ := v.ReadFile(path, nil)
	return timeMacro.Match(text)
}

// probed are where tools look for things on every system, whatever the project.
var probed = []string{
	"/usr", "/opt", "/include", "/share", "/cmake", "/lib32", "/libx32", "/snap", "/run", "/var/lib", "/var/run", "/nix", "/sw", "/Library", "/System", "/Applications",
}

// inHostLLVM reports whether a path is part of an LLVM on the host. A project may name one, and must get the toolchain's instead.
func inHostLLVM(path string) bool {
	for part := "include"; path != "/"; path, part = filepath.Dir(path), filepath.Base(path) {
		if _, err := os.Stat(path + "/include/llvm/Config"); err == nil && slices.Contains([]string{"include", "lib", "bin", "cmake"}, part) {
			return true
		}
	}
	return false
}

// isUsers tells a path that belongs to the user's projects from one that a tool probes on every system. Among the latter, those
// count that were reached from a mounted directory, or that share their first two components with home.
func (v View) isUsers(spelled, resolved, home string) bool {
	_, covered := v.Mounts.Find(resolved)
	if covered && !session.Within(resolved, "/tmp") || session.InImage(resolved) || strings.HasPrefix(filepath.Base(resolved), ".") {
		return false
	}
	if m, ok := v.Mounts.Find(spelled); ok && m.Source != "" && !session.InImage(m.Target) {
		return true
	}
	if parts := strings.SplitN(home, "/", 4); len(parts) >= 3 && parts[1] != "usr" && session.Within(resolved, strings.Join(parts[:3], "/")) {
		return true
	}
	return !slices.ContainsFunc(probed, func(dir string) bool { return session.Within(resolved, dir) })
}
