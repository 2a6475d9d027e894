package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/android"
	"github.com/tcb-dev/tcb/internal/config"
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
func (o *deviceFlags) complete(file config.File, program []string) []string {
	r, table := &o.request, file.Device
	if len(program) == 0 && !slices.ContainsFunc([]string{"pid", "name", "package"}, o.flags.Changed) {
		program, r.Name, r.Package, r.Wait = table.Program, table.Name, table.Package, r.Wait || table.Wait
	}
	if len(program) > 0 {
		r.Dir, r.Env, o.stdin = cmp.Or(r.Dir, table.Cwd), orElse(r.Env, table.Env), cmp.Or(o.stdin, file.Local(table.Stdin))
	}
	var maps []string
	for _, text := range table.SourceMap {
		from, to, _ := strings.Cut(text, "=")
		maps = append(maps, from+"="+file.Local(to))
	}
	r.Breaks, o.pushes, o.sourceMaps = orElse(r.Breaks, table.Break), orElse(o.pushes, file.Locals(table.Push)), orElse(o.sourceMaps, maps)
	// The current folder is searched in any case.
	here, _ := session.RealPath(".")
	if o.symbols = orElse(o.symbols, file.Locals(table.Symbols)); file.ForDevice() && file.Dir() != here {
		o.symbols = append(slices.Clone(o.symbols), file.Dir())
	}
	o.serial, o.ndk = cmp.Or(o.serial, os.Getenv("ANDROID_SERIAL"), table.Serial), cmp.Or(o.ndk, ndkOf(file))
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
func (o *deviceFlags) resolve(program []string) (android.Request, error) {
	r := o.request
	r.Program, r.Terminal = program, session.OnTerminal() && r.CommandFile == ""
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

func (o *deviceFlags) run(ctx context.Context, toolchain toolchainFlag, program []string) error {
	file, err := config.Find()
	if err != nil {
		return err
	}
	program = o.complete(file, program)
	if err := o.check(program); err != nil {
		return err
	}
	if file.Device.Build != "" && !o.build {
		fmt.Fprintf(os.Stderr, "tcb: the build command of %s is run only with --build\n", file.Path)
	} else if file.Device.Build != "" {
		if err := runBuildCommand(ctx, file); err != nil {
			return err
		}
	}
	request, err := o.resolve(program)
	if err != nil {
		return err
	}
	server, err := adb.Locate()
	if err != nil {
		return err
	}
	done := ui.Standard().Wait("ask adb for the device")
	device, err := server.Device(ctx, o.serial)
	if done(); err != nil {
		return err
	}
	return toolchain.withStore(ctx, func(s store.Store) error {
		tools := android.Tools{Host: session.Host{Engine: s.Engine, Work: s.Work}, Display: s.Display}
		if tools.Servers, err = s.Servers(ctx, o.ndk); err != nil {
			return err
		}
		if request.CommandFile != "" {
			s.Display.Note("using %s on %s", tools.Servers.Manifest.ShortName(), device.Serial)
			return android.Debug(ctx, device, tools, request)
		}
		if tools.LLDB, err = chooseLLDB(ctx, s, file, toolchain.name, tools.Servers); err != nil {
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

func chooseLLDB(ctx context.Context, s store.Store, file config.File, toolchain string, servers images.Image) (images.Image, error) {
	// The variable may be set for passes.
	if named := os.Getenv("TCB_TOOLCHAIN"); toolchain == "" && strings.Contains(strings.ToLower(named), "lldb") {
		toolchain = named
	}
	if r := recipeFor(file, toolchains.LLDB); toolchain == "" && r != nil {
		return r.provide(ctx, s)
	}
	return s.LLDB(ctx, toolchain, servers)
}
