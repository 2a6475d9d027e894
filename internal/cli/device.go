package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/android"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// deviceFlags are the flags of `shell --attach-device` and `dap device`.
type deviceFlags struct {
	flags                       *pflag.FlagSet
	request                     android.Request
	serial, ndk, stdin          string
	pushes, symbols, sourceMaps []string
	build                       bool
}

func (o *deviceFlags) bind(cmd *cobra.Command, terminal bool) {
	f, r := pflag.NewFlagSet("device", pflag.ContinueOnError), &o.request
	f.StringVar(&o.serial, "serial", "", "the `device` (default: ANDROID_SERIAL, or the only one that is ready)")
	f.StringVar(&o.ndk, "ndk", "", ndkUsage)
	f.BoolVar(&o.build, "build", false, "first run the build command of tcb.toml, on this machine")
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
	if terminal {
		f.StringVar(&r.CommandFile, "for-lldb", "", "open no LLDB, but write a `file` of commands that connects your own, and wait for it")
		f.StringArrayVarP(&r.Commands, "execute", "x", nil, "run an LLDB `command` once the process has stopped")
		f.BoolVar(&r.Batch, "batch", false, "exit after the commands; the exit code is the program's, or 1 if there was no stop or a command failed")
	}
	o.flags = f
	cmd.Flags().AddFlagSet(f)
	cmd.MarkFlagsMutuallyExclusive("pid", "name", "package")
}

// complete fills in from tcb.toml what the command line leaves open, and returns the program to launch.
func (o *deviceFlags) complete(p *project.Project, file project.File, program []string) []string {
	r, table := &o.request, file.Device
	if len(program) == 0 && !slices.ContainsFunc([]string{"pid", "name", "package"}, o.flags.Changed) {
		program, r.Name, r.Package, r.Wait = table.Program, table.Name, table.Package, r.Wait || table.Wait
	}
	if len(program) > 0 {
		r.Dir, r.Env, o.stdin = cmp.Or(r.Dir, table.Cwd), project.Or(r.Env, table.Env), cmp.Or(o.stdin, file.Abs(table.Stdin))
	}
	var maps []string
	for _, text := range table.SourceMap {
		from, to, _ := strings.Cut(text, "=")
		maps = append(maps, from+"="+file.Abs(to))
	}
	r.Breaks, o.pushes, o.sourceMaps = project.Or(r.Breaks, table.Break), project.Or(o.pushes, file.AbsAll(table.Push)), project.Or(o.sourceMaps, maps)
	// The current folder is searched in any case.
	here, _ := session.RealPath(".")
	if o.symbols = project.Or(o.symbols, file.AbsAll(table.Symbols)); file.ForDevice() && file.Dir() != here {
		o.symbols = append(slices.Clone(o.symbols), file.Dir())
	}
	o.serial, o.ndk = cmp.Or(o.serial, os.Getenv("ANDROID_SERIAL"), table.Serial), p.NDK(o.ndk, file)
	return program
}

var (
	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	packagePattern  = regexp.MustCompile(`^[A-Za-z][\w.]*$`)
)

func (o *deviceFlags) check(program []string) error {
	r, changed := o.request, o.flags.Changed
	switch attaching := changed("pid") || changed("name") || changed("package") || r.Name+r.Package != ""; {
	case attaching && len(program) > 0 || r.Name != "" && r.Package != "":
		return usage("give a program to launch, or one of --pid, --name and --package, not both")
	case !attaching && len(program) == 0 && (r.Editor != nil || r.CommandFile != ""):
		return usage("there is nothing to debug; name a program, a name or a package under [device] in tcb.toml")
	case r.CommandFile != "" && (r.Batch || len(r.Commands) > 0):
		return usage("--batch and -x are for tcb's own LLDB, so they do not go with --for-lldb")
	case len(program) == 0 && (changed("cwd") || changed("env") || changed("stdin")):
		return usage("--cwd, --env and --stdin are for a program to launch; give it after --")
	case changed("pid") && r.PID < 1:
		return usage("--pid takes a number above 0")
	case changed("name") && r.Name == "" || strings.HasPrefix(r.Name, "-"):
		return usage("--name takes the name of a process, not %q", r.Name)
	case (changed("package") || r.Package != "") && !packagePattern.MatchString(r.Package):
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

// resolve checks the local files that the flags name.
func (o *deviceFlags) resolve(u *ui.UI, program []string) (android.Request, error) {
	r := o.request
	r.Program, r.Terminal = program, ui.Standard().OnTerminal() && r.CommandFile == ""
	for _, text := range o.pushes {
		push, err := android.ParsePush(text)
		if err != nil {
			return r, usage("%w", err)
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
			return r, usage("%w", err)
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
		r.Input = u.In
	}
	return r, nil
}

func (o *deviceFlags) run(ctx context.Context, u *ui.UI, p *project.Project, toolchain project.SessionFlags, program []string) error {
	file, err := p.File()
	if err != nil {
		return err
	}
	program = o.complete(p, file, program)
	if err := o.check(program); err != nil {
		return err
	}
	if file.Device.Build != "" && !o.build {
		fmt.Fprintf(u.Err, "tcb: the build command of %s is run only with --build\n", file.Path)
	} else if file.Device.Build != "" {
		if err := runBuildCommand(ctx, u, file); err != nil {
			return err
		}
	}
	request, err := o.resolve(u, program)
	if err != nil {
		return err
	}
	server, err := adb.Locate()
	if err != nil {
		return err
	}
	done := u.Wait("ask adb for the device")
	device, err := server.Device(ctx, o.serial)
	if done(); err != nil {
		return err
	}
	lldbChoice, err := p.LLDB(toolchain)
	if err != nil {
		return err
	}
	return withStore(ctx, u, func(s store.Store) error {
		s.Shared = lldbChoice.Cache
		tools := android.Tools{Host: sessionHost(s), Display: s.Display}
		if tools.Servers, err = s.Servers(ctx, o.ndk); err != nil {
			return err
		}
		if request.CommandFile != "" {
			s.Display.Note("using %s on %s", tools.Servers.Manifest.ShortName(), device.Serial)
			return android.Debug(ctx, device, tools, request)
		}
		if tools.LLDB, err = lldbChoice.ChooseLLDB(ctx, s, tools.Servers); err != nil {
			return err
		}
		lldb, servers := tools.LLDB.Manifest, tools.Servers.Manifest
		s.Display.Note("using %s and %s on %s", lldb.ShortName(), servers.ShortName(), device.Serial)
		if trouble := toolchains.PairTrouble(lldb.Major(), servers.Major(), request.Package != ""); trouble != nil {
			s.Display.Note("%v", trouble)
		}
		if !lldb.Features["lzma"] {
			s.Display.Note("this LLDB has no LZMA, so it names only the exported functions of Android's own libraries; for all, run: tcb build lldb")
		}
		return android.Debug(ctx, device, tools, request)
	})
}

// runBuildCommand runs the file's build command on the host.
func runBuildCommand(ctx context.Context, u *ui.UI, file project.File) error {
	fmt.Fprintln(u.Err, "tcb:", file.Device.Build)
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", file.Device.Build)
	cmd.Dir, cmd.Stdout, cmd.Stderr = file.Dir(), u.Err, u.Err
	// Its compilers must end with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the build command of %s failed: %w", file.Path, err)
	}
	return nil
}
