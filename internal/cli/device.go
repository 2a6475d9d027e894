package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/android"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/toolchains"
)

// deviceFlags are the flags of `shell --attach-device`.
type deviceFlags struct {
	flags                       *pflag.FlagSet
	request                     android.Request
	serial, ndk, stdin          string
	pushes, symbols, sourceMaps []string
}

func (o *deviceFlags) bind(cmd *cobra.Command) {
	f, r := pflag.NewFlagSet("device", pflag.ContinueOnError), &o.request
	f.StringVar(&o.serial, "serial", "", "the `device` (default: ANDROID_SERIAL, or the only one that is ready)")
	f.StringVar(&o.ndk, "ndk", "", "take lldb-server from this `NDK`: a name such as r28c, a folder or a zip (default: TCB_NDK, or the one installed)")
	f.IntVar(&r.PID, "pid", 0, "attach to the process with this `id`")
	f.StringVar(&r.Name, "name", "", "attach to the `process` of this name")
	f.BoolVar(&r.Wait, "wait", false, "with --name: wait until there is one")
	f.StringVar(&r.Package, "package", "", "attach to a debuggable `app`, and start it if it is not running")
	f.StringArrayVar(&o.pushes, "push", nil, "first copy a file or folder to the device if it has changed, as `LOCAL:REMOTE`")
	f.StringVar(&r.Dir, "cwd", "", "the program's `folder` on the device (default /data/local/tmp)")
	f.StringArrayVar(&r.Env, "env", nil, "a variable for the program, as `NAME=VALUE`")
	f.StringVar(&o.stdin, "stdin", "", "a local `file` to give the program as its input (default with --batch: tcb's own input)")
	f.StringArrayVar(&o.symbols, "symbols", nil, "a `path` in which to look for unstripped files, besides the current folder")
	f.StringArrayVar(&o.sourceMaps, "source-map", nil, "where sources are that were compiled elsewhere, as `FROM=TO` (default: derived)")
	f.StringArrayVar(&r.Breaks, "break", nil, "run to this `place` (FUNCTION or FILE:LINE, then optionally: if CONDITION)")
	f.StringArrayVarP(&r.Commands, "execute", "x", nil, "run an LLDB `command` once the process has stopped")
	f.BoolVar(&r.Batch, "batch", false, "exit after the commands; the exit code is the program's, or 1 if there was no stop or a command failed")
	o.flags = f
	cmd.Flags().AddFlagSet(f)
	cmd.MarkFlagsMutuallyExclusive("pid", "name", "package")
}

// given names one of the flags that is on the command line, if any is.
func (o *deviceFlags) given() (name string) {
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}

var (
	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	packagePattern  = regexp.MustCompile(`^[A-Za-z][\w.]*$`)
)

func (o *deviceFlags) check(program []string) error {
	r, changed := o.request, o.flags.Changed
	switch attaching := changed("pid") || changed("name") || changed("package"); {
	case attaching && len(program) > 0:
		return usage("give a program to launch, or one of --pid, --name and --package, not both")
	case len(program) == 0 && (changed("cwd") || changed("env") || changed("stdin")):
		return usage("--cwd, --env and --stdin are for a program to launch; give it after --")
	case changed("pid") && r.PID < 1:
		return usage("--pid takes a number above 0")
	case changed("name") && (r.Name == "" || r.Name[0] == '-'):
		return usage("--name takes the name of a process, not %q", r.Name)
	case changed("package") && !packagePattern.MatchString(r.Package):
		return usage("--package takes an app's id, as in com.example.app, not %q", r.Package)
	case r.Wait && r.Name == "":
		return usage("--wait needs --name")
	}
	for _, pair := range r.Env {
		if !variablePattern.MatchString(pair) {
			return usage("--env takes NAME=VALUE, not %q", pair)
		}
	}
	return nil
}

// resolve checks the flags, and the local files that they name.
func (o *deviceFlags) resolve(program []string) (android.Request, error) {
	r := o.request
	r.Program, r.Terminal = program, session.OnTerminal()
	if err := o.check(program); err != nil {
		return r, err
	}
	for _, text := range o.pushes {
		push, err := android.ParsePush(text)
		if err != nil {
			return r, UsageError{err}
		}
		if _, err := os.Stat(push.Local); err != nil {
			return r, fmt.Errorf("cannot read --push: %w", err)
		}
		r.Pushes = append(r.Pushes, push)
	}
	for _, path := range o.symbols {
		path, err := session.RealPath(path)
		if err != nil {
			return r, fmt.Errorf("cannot read --symbols: %w", err)
		}
		r.Symbols = append(r.Symbols, path)
	}
	for _, text := range o.sourceMaps {
		mapping, err := android.ParseMapping(text)
		if err != nil {
			return r, UsageError{err}
		}
		if mapping.To, err = session.RealPath(mapping.To); err != nil {
			return r, fmt.Errorf("cannot read --source-map: %w", err)
		}
		r.SourceMap = append(r.SourceMap, mapping)
	}
	var err error
	if o.stdin != "" {
		if r.Input, err = os.Open(o.stdin); err != nil {
			return r, fmt.Errorf("cannot read --stdin: %w", err)
		}
	} else if r.Batch {
		r.Input = os.Stdin
	}
	return r, nil
}

func (o *deviceFlags) run(ctx context.Context, toolchain string, program []string) error {
	request, err := o.resolve(program)
	if err != nil {
		return err
	}
	server, err := adb.Locate()
	if err != nil {
		return err
	}
	device, err := server.Device(ctx, cmp.Or(o.serial, os.Getenv("ANDROID_SERIAL")))
	if err != nil {
		return err
	}
	// The variable may be set for passes.
	if named := os.Getenv("TCB_TOOLCHAIN"); toolchain == "" && strings.Contains(strings.ToLower(named), "lldb") {
		toolchain = named
	}
	return withStore(ctx, "auto", func(s store.Store) error {
		lldb, servers, err := s.DeviceTools(ctx, toolchain, cmp.Or(o.ndk, os.Getenv("TCB_NDK")))
		if err != nil {
			return err
		}
		s.Display.Note("using %s and %s on %s", lldb.Manifest.ShortName(), servers.Manifest.ShortName(), device.Serial)
		if trouble := toolchains.PairTrouble(lldb.Manifest.Major(), servers.Manifest.Major(), request.Package != ""); trouble != nil {
			s.Display.Note("%v", trouble)
		}
		if !lldb.Manifest.Features["lzma"] {
			s.Display.Note("this LLDB has no LZMA, so it names only the exported functions of Android's own libraries; for all, run: tcb build lldb")
		}
		tools := android.Tools{Host: session.Host{Engine: s.Engine, Cache: s.Cache}, LLDB: lldb, Servers: servers, Display: s.Display}
		return android.Debug(ctx, device, tools, request)
	})
}
