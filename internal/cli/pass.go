package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/internal/diagnose"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passCommand(u *ui.UI) *cobra.Command {
	return group(u, "pass", "Build, run, debug and check LLVM passes", passBuildCommand(u), passRunCommand(u), passDebugCommand(u),
		passExecCommand(u), passBisectCommand(u), passReduceCommand(u), passTestCommand(u), passCheckCommand(u))
}

// bindPassSource binds the flags that say how a pass is compiled.
func bindPassSource(cmd *cobra.Command, u *ui.UI, o *project.PassFlags) {
	bindSession(cmd, u, &o.SessionFlags)
	f := cmd.Flags()
	f.StringArrayVarP(&o.Define, "define", "D", nil, "`NAME=VALUE` to build the pass with: a macro for C++ files, an option for CMake, or a variable for make; repeatable")
	f.StringArrayVar(&o.CXXFlag, "cxxflag", nil, "compiler `flag` for the pass, as in --cxxflag=-Iinclude; repeatable")
}

func bindLoad(cmd *cobra.Command, o *project.PassFlags) {
	cmd.Flags().StringArrayVar(&o.Load, "load", nil, "built `plugin` that the pass needs, loaded before it; repeatable")
}

// bindPassRun binds the flags that say how a pass is compiled and run.
func bindPassRun(cmd *cobra.Command, u *ui.UI, o *project.PassFlags) {
	bindPassSource(cmd, u, o)
	bindLoad(cmd, o)
	f := cmd.Flags()
	f.StringArrayVar(&o.Pass, "pass", nil, "`name` of a pass to run, yours or LLVM's, or a pipeline such as 'default<O2>'; repeat it to run several in order")
	f.StringArrayVar(&o.Input, "input", nil, "another input `file`, linked with INPUT into one module; repeatable")
	f.StringArrayVar(&o.CFlag, "cflag", nil, "compiler `flag` for a C or C++ input, as in --cflag=-Iinclude; repeatable")
	f.StringVar(&o.In, "in", "", "`program` that runs the pass: opt, llc, or clang as it compiles the input (default: the one that can run it)")
	f.BoolVar(&o.Sanitize, "sanitize", false, "catch a use of erased or freed objects, and a change to the IR that the pass does not report")
	completeWith(cmd, "in", "opt", "clang", "llc")
}

// resolvePass completes a copy of the flags with a command's arguments.
func resolvePass(cmd *cobra.Command, u *ui.UI, p *project.Project, o project.PassFlags, args []string) (project.PassJob, error) {
	o.Positional, o.Args = splitAtDash(cmd, args)
	return p.PassRun(o, u.Display)
}

// sharedFlags are those that say which pass runs on what.
var sharedFlags = []string{"toolchain", "cache", "env", "mount", "define", "cxxflag", "load", "pass", "input", "cflag", "in"}

// investigate opens a job, and gives it to a function with the arguments that another pass command would need for it.
func investigate(cmd *cobra.Command, u *ui.UI, request project.PassJob, debugging bool, do func(diagnose.Case) error) (err error) {
	arguments, _ := splitAtDash(cmd, cmd.Flags().Args())
	arguments = slices.Clone(arguments)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if slices.Contains(sharedFlags, flag.Name) {
				arguments = append(arguments, "--"+flag.Name+"="+value)
			}
		}
	})
	job, err := request.Open(cmd.Context(), u, debugging)
	if err != nil {
		return err
	}
	defer job.CloseInto(&err)
	return do(diagnose.Case{Job: job, UI: u, Arguments: arguments})
}

func splitAtDash(cmd *cobra.Command, args []string) (own, rest []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}
