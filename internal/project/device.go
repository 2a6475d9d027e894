package project

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// DeviceFlags are the flags of `tcb shell --attach-device` and `tcb dap device`.
type DeviceFlags struct {
	SessionFlags
	Target
	Serial, NDK, Stdin, CommandFile               string
	Pushes, Symbols, SourceMaps, Breaks, Commands []string
	Build, Batch                                  bool
	// Given holds the names of the flags on the command line, since an empty value differs from an absent flag.
	Given []string
	// InEditor says that the command is `tcb dap device`.
	InEditor bool
}

// Target is the process to debug. At most one of PID, Name, Package and Program is set.
type Target struct {
	PID           int
	Name, Package string
	// Wait says to wait until a process with the Name exists.
	Wait    bool
	Program []string
	// Cwd is the Program's working directory on the device.
	Cwd string
}

// DeviceRequest describes a session on a device. Its local files may not exist until the build command has run.
type DeviceRequest struct {
	// Session.Toolchain is the LLDB, and Session.Env is empty.
	Session Session
	Target
	// Env and Stdin are the launched program's variables and input file.
	Env   []string
	Stdin string

	// NDK is a release name or a path. Both fields may be empty.
	Serial, NDK string
	// Build is a shell command to run in the project's root first.
	Build     string
	Pushes    []Push
	Symbols   []string
	SourceMap []Mapping

	Breaks   []debugger.Breakpoint
	Commands []string
	Batch    bool
	// CommandFile is written for an LLDB that the user starts, in place of tcb's LLDB.
	CommandFile string
}

// Push is a file or directory to copy to the device.
type Push struct {
	// Name is Local as the user wrote it.
	Name, Local, Remote string
}

// Mapping says that sources which were compiled under From are now under To.
type Mapping struct {
	From string `json:"compiled"`
	To   string `json:"local"`
}

// Device resolves the flags of a device session.
func (p *Project) Device(flags DeviceFlags, display *ui.Display) (r DeviceRequest, err error) {
	file, err := p.File()
	if err != nil {
		return r, err
	}
	table := file.Device
	r = DeviceRequest{
		Session: Session{Root: p.Root, Dir: p.Dir}, Target: flags.target(table),
		Serial: cmp.Or(flags.Serial, os.Getenv("ANDROID_SERIAL"), table.Serial), NDK: p.ndk(flags.NDK, file),
		Commands: flags.Commands, Batch: flags.Batch, CommandFile: p.Abs(flags.CommandFile),
	}
	if err := flags.check(r.Target); err != nil {
		return r, err
	}
	if r.Breaks, err = debugger.ParseBreakpoints(Or(flags.Breaks, table.Break)); err != nil {
		return r, UsageError{err}
	}
	if len(r.Program) > 0 {
		r.Stdin = cmp.Or(p.Abs(flags.Stdin), file.Abs(table.Stdin))
		if r.Env, err = file.environment(table.Env, flags.Env, display); err != nil {
			return r, err
		}
	}
	if r.Pushes, err = parseList(p, flags.Pushes, table.Push, parsePush); err != nil {
		return r, err
	}
	if r.SourceMap, err = parseList(p, flags.SourceMaps, table.SourceMap, parseMapping); err != nil {
		return r, err
	}
	r.Symbols = Or(p.AbsAll(flags.Symbols), file.AbsAll(table.Symbols))
	// The working directory is always searched, so the root is added only if it differs.
	if file.ForDevice() && p.Root != p.Dir {
		r.Symbols = append(r.Symbols, p.Root)
	}
	if r.Session.Toolchain, err = p.toolchain(toolchains.LLDB, lldbName(flags.Toolchain), flags.Cache); err != nil {
		return r, err
	}
	if r.Session.Reads, r.Session.Writes, err = p.mounts(file, flags.Mount); err != nil {
		return r, err
	}
	if flags.Build {
		r.Build = table.Build
	} else if table.Build != "" {
		display.Note("the build command of %s is run only with --build", file.Path)
	}
	return r, nil
}

// lldbName ignores TCB_TOOLCHAIN unless it names an LLDB, since the variable may be meant for pass commands.
func lldbName(flag string) string {
	if variable := os.Getenv("TCB_TOOLCHAIN"); flag == "" && strings.Contains(strings.ToLower(variable), "lldb") {
		return variable
	}
	return flag
}

func (f DeviceFlags) given(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(f.Given, name) })
}

// target uses the file's choice of a process only if the command line makes none.
func (f DeviceFlags) target(table Device) Target {
	t := f.Target
	if len(t.Program) == 0 && !f.given("pid", "name", "package") {
		t.Program, t.Name, t.Package, t.Wait = table.Program, table.Name, table.Package, t.Wait || table.Wait
	}
	if len(t.Program) > 0 {
		t.Cwd = cmp.Or(t.Cwd, table.Cwd)
	}
	return t
}

var packageName = regexp.MustCompile(`^[A-Za-z][\w.]*$`)

func (f DeviceFlags) check(t Target) error {
	launching := len(t.Program) > 0
	attaching := f.given("pid", "name", "package") || t.Name != "" || t.Package != ""
	switch {
	case attaching && launching || t.Name != "" && t.Package != "":
		return Usage("give a program to launch, or one of --pid, --name and --package, not both")
	case !attaching && !launching && (f.InEditor || f.CommandFile != ""):
		return Usage("there is nothing to debug; set program, name or package under [device] in tcb.toml")
	case f.CommandFile != "" && (f.Batch || len(f.Commands) > 0):
		return Usage("--batch and -x are for tcb's own LLDB, so they cannot be used with --for-lldb")
	case f.CommandFile != "" && len(f.Mount) > 0:
		return Usage("--mount is for tcb's own LLDB, so it cannot be used with --for-lldb")
	case !launching && f.given("cwd", "env", "stdin"):
		return Usage("--cwd, --env and --stdin apply to a program that tcb launches; give the program after --")
	case f.given("pid") && t.PID < 1:
		return Usage("--pid takes a number above 0")
	case f.given("name") && t.Name == "" || strings.HasPrefix(t.Name, "-"):
		return Usage("--name takes the name of a process, not %q", t.Name)
	case (f.given("package") || t.Package != "") && !packageName.MatchString(t.Package):
		return Usage("--package takes an app's id, as in com.example.app, not %q", t.Package)
	case t.Wait && t.Name == "":
		return Usage("--wait needs --name")
	}
	return nil
}

// parseList parses the values of a flag, or the file's list if the flag is absent. Each has its own base for relative paths.
func parseList[T any](p *Project, given, listed []string, parse func(text string, abs func(string) string) (T, error)) (all []T, err error) {
	abs := p.Abs
	if len(given) == 0 {
		given, abs = listed, p.file.Abs
	}
	for _, text := range given {
		value, err := parse(text, abs)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}

func parsePush(text string, abs func(string) string) (Push, error) {
	at := strings.LastIndex(text, ":/")
	if at < 1 {
		return Push{}, Usage("--push takes LOCAL:REMOTE with an absolute REMOTE, as in build/demo:/data/local/tmp/, not %q", text)
	}
	return Push{Name: text[:at], Local: abs(text[:at]), Remote: text[at+1:]}, nil
}

func parseMapping(text string, abs func(string) string) (Mapping, error) {
	from, to, _ := strings.Cut(text, "=")
	if from == "" || to == "" {
		return Mapping{}, Usage("--source-map takes FROM=TO, as in /build/src=., not %q", text)
	}
	return Mapping{path.Clean(from), abs(to)}, nil
}
