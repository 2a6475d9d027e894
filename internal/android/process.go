package android

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/internal/adb"
)

// target is what a session debugs.
type target struct {
	as user
	// pid is 0 where the user will choose a process in LLDB.
	pid     int
	machine elf.Machine
	// files are the paths on the device of the code that it has loaded or may load.
	files []string
	// launched says that the session started the process, and so kills it at the end.
	launched bool
	// art says that Android's runtime is in the process.
	art bool
	// release lets the process run, once LLDB has attached.
	release func() error
	// program is set for a launch. Unless execed is set, pid is then a shell that has yet to exec the program.
	program *program
	execed  bool
}

// findTarget finds or starts the process that the request asks for.
func (d *debugging) findTarget(ctx context.Context) (target, error) {
	shell := user{Device: d.device, home: tmp}
	switch {
	case len(d.Program) > 0:
		return d.launch(ctx, shell)
	case d.Package != "":
		return d.findApp(ctx, shell)
	case d.Name != "":
		return d.findByName(ctx, shell)
	case d.PID != 0:
		return inspect(ctx, shell, d.PID)
	}
	id, err := shell.identify(ctx, "/proc/self/exe")
	return target{as: shell, machine: id.Machine}, err
}

// pidOf returns the only process with a name, or 0 if there is none.
func pidOf(ctx context.Context, as user, name string) (int, error) {
	found, err := as.output(ctx, "pidof", name)
	if failure, ok := errors.AsType[adb.Failure](err); ok && failure.Code == 1 && failure.Output == "" {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("cannot look for %s on the device: %w", name, err)
	}
	return onlyPID(name, found)
}

func onlyPID(name, found string) (int, error) {
	pids := strings.Fields(found)
	if len(pids) > 1 {
		return 0, fmt.Errorf("%d processes are named %s; choose one with --pid: %s", len(pids), name, strings.Join(pids, ", "))
	}
	return strconv.Atoi(strings.TrimSpace(found))
}

func (d *debugging) findByName(ctx context.Context, shell user) (target, error) {
	switch pid, err := pidOf(ctx, shell, d.Name); {
	case err != nil:
		return target{}, err
	case pid != 0:
		return inspect(ctx, shell, pid)
	case !d.Wait:
		return target{}, fmt.Errorf("no process on the device is named %s; start it, or add --wait", d.Name)
	}
	waiter, err := shell.start(d.life, false, &log{}, script("hold.sh", "--name", d.Name))
	if err != nil {
		return target{}, err
	}
	d.ui.Note("waiting for %s to start", d.Name)
	stop := context.AfterFunc(ctx, func() { waiter.Close() })
	found, err := waiter.line()
	stop()
	if err != nil {
		return target{}, err
	}
	pid, err := onlyPID(d.Name, found)
	if err != nil {
		return target{}, err
	}
	t, err := inspect(ctx, shell, pid)
	t.release = waiter.release
	return t, err
}

var (
	statusField = regexp.MustCompile(`(?m)^(\w+):[ \t]*([^\t\n]*)`)
	codeMapping = regexp.MustCompile(`(?m)^\S+ ..x. \S+ \S+ \S+ +(/.*)$`)
)

func status(text string) map[string]string {
	fields := map[string]string{}
	for _, match := range statusField.FindAllStringSubmatch(text, -1) {
		fields[match[1]] = match[2]
	}
	return fields
}

// inspect checks that a process can be debugged, since LLDB would only say "lost connection".
func inspect(ctx context.Context, as user, pid int) (target, error) {
	text, err := as.output(ctx, script("inspect.sh", strconv.Itoa(pid))...)
	if errors.As(err, new(adb.Failure)) {
		return target{}, fmt.Errorf("the device has no process %d; list them with: adb shell ps -A", pid)
	} else if err != nil {
		return target{}, err
	}
	fields := status(text)
	who := fmt.Sprintf("process %d (%s)", pid, fields["Name"])
	switch _, hidden := fields["Hidden"]; {
	case fields["TracerPid"] != "0":
		tracer, _ := as.output(ctx, "cat", "/proc/"+fields["TracerPid"]+"/status")
		return target{}, fmt.Errorf("%s is being traced by process %s (%s); end that debugger first", who, fields["TracerPid"], status(tracer)["Name"])
	case strings.HasPrefix(fields["State"], "Z"):
		return target{}, fmt.Errorf("%s has ended", who)
	case hidden || fields["Program"] == "":
		return target{}, fmt.Errorf("%s belongs to user %s, and adb's user may not debug it; for an app use --package, or else run: adb root", who, fields["Uid"])
	}
	// A 64-bit device also runs 32-bit programs.
	id, err := as.identify(ctx, fmt.Sprintf("/proc/%d/exe", pid))
	t := target{as: as, pid: pid, machine: id.Machine}
	for _, match := range codeMapping.FindAllStringSubmatch(text, -1) {
		path := match[1]
		if old, replaced := strings.CutSuffix(path, " (deleted)"); replaced && !strings.HasPrefix(old, "/memfd:") && !strings.HasPrefix(old, "/dev/") && !isSystem(old) {
			if path == fields["Program"] || strings.Contains(old, ".so") {
				return t, fmt.Errorf("%s was replaced after %s loaded it, so its symbols are gone; start the program again", old, who)
			}
		} else if !replaced && !slices.Contains(t.files, path) {
			t.files, t.art = append(t.files, path), t.art || strings.HasSuffix(path, "/libart.so")
		}
	}
	return t, err
}
