package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/internal/project"
)

// bindDevice binds the flags of a device session, except for those that every session takes, and returns them.
func bindDevice(cmd *cobra.Command, o *project.DeviceFlags) *pflag.FlagSet {
	f := pflag.NewFlagSet("device", pflag.ContinueOnError)
	f.StringVar(&o.Serial, "serial", "", "serial number of the `device` (default: ANDROID_SERIAL, or the only device that is ready)")
	f.StringVar(&o.NDK, "ndk", "", ndkUsage)
	f.BoolVar(&o.Build, "build", false, "first run the build command from tcb.toml on this machine")
	f.IntVar(&o.PID, "pid", 0, "attach to the process with this `id`")
	f.StringVar(&o.Name, "name", "", "attach to the `process` with this name")
	f.BoolVar(&o.Wait, "wait", false, "with --name, wait for the process to start")
	f.StringVar(&o.Package, "package", "", "attach to a debuggable `app`, and start it if it is not running")
	f.StringArrayVar(&o.Pushes, "push", nil, "first copy a file or directory to the device if it has changed, as `LOCAL:REMOTE`; repeatable")
	f.StringVar(&o.Cwd, "cwd", "", "the program's working `directory` on the device (default /data/local/tmp)")
	f.StringVar(&o.Stdin, "stdin", "", "local `file` to use as the program's stdin (default with --batch: tcb's own stdin)")
	f.StringArrayVar(&o.Symbols, "symbols", nil, "`path` to search for unstripped binaries, besides the current directory; repeatable")
	f.StringArrayVar(&o.SourceMaps, "source-map", nil, "find sources that were compiled under FROM in TO, as `FROM=TO`; repeatable (default: derived from the debug info)")
	f.StringArrayVar(&o.Breaks, "break", nil, "stop at this `location`: FUNCTION or FILE:LINE, optionally followed by \"if CONDITION\"; repeatable")
	if !o.InEditor {
		f.StringVar(&o.CommandFile, "for-lldb", "", "instead of starting LLDB, write a `file` of commands that connects your own LLDB, and wait for it")
		f.StringArrayVarP(&o.Commands, "execute", "x", nil, "run an LLDB `command` once the process has stopped; repeatable")
		f.BoolVar(&o.Batch, "batch", false, "exit after the commands, with the program's exit code, or with 1 if there was no stop or a command failed")
	}
	cmd.Flags().AddFlagSet(f)
	cmd.MarkFlagsMutuallyExclusive("pid", "name", "package")
	return f
}

// givenFlags returns the names of the flags on the command line.
func givenFlags(cmd *cobra.Command) (names []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}
