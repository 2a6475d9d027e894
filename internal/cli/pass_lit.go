package cli

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/internal/lit"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

type testFlags struct {
	project.TestFlags
	junit string
	json  bool
}

func passTestCommand(u *ui.UI) *cobra.Command {
	var o testFlags
	cmd := &cobra.Command{
		Use:   "test [SOURCE [PATH]...]",
		Short: "Run a pass's tests, which are files with RUN and CHECK lines or a project's own lit suite",
		Long: "Run a pass's tests, which are files with RUN and CHECK lines or a project's own lit suite.\n" +
			"In a RUN line, opt and llc load the freshly built pass by themselves.\n" +
			"PATH is a test or a directory (default: tcb.toml, the project's test or tests directory, or the whole project).",
		Example: `  tcb pass test count.cpp
  tcb pass test . test/fold.ll --update
  tcb pass test . test/fold.ll --debug
  tcb pass test . --toolchain llvm-14-packaged --toolchain llvm-19-packaged --junit results.xml`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			o.Positional, o.junit = args, p.Abs(o.junit)
			if err := lit.CheckJUnit(o.junit); err != nil {
				return usage("%w", err)
			}
			request, err := p.PassTest(o.TestFlags, u)
			if err != nil {
				return err
			}
			return lit.Run(cmd.Context(), u, request, func(report lit.Report) error { return o.print(u, report) })
		}),
	}
	bindPassSource(cmd, u, &o.PassFlags)
	bindLoad(cmd, &o.PassFlags)
	f := cmd.Flags()
	makeRepeatable(f.Lookup("toolchain"), &o.Toolchains)
	f.BoolVar(&o.Update, "update", false, "write the tests' CHECK lines from what the pass does now, with the first toolchain")
	f.DurationVar(&o.Timeout, "timeout", 2*time.Minute, "fail a test that runs for longer than this `duration`; 0 for no limit")
	f.StringVar(&o.junit, "junit", "", "also write the results to this `file`, as JUnit XML")
	f.BoolVar(&o.json, "json", false, "print the results as JSON")
	f.BoolVar(&o.Debug, "debug", false, "stop in a debugger on the first line of the pass, in the first test that fails")
	f.StringVar(&o.Function, "function", "", "with --debug, stop only while the pass works on the IR function of this `name`")
	f.StringArrayVar(&o.Break, "break", nil, "with --debug, stop at this `place` instead: FUNCTION or FILE:LINE, optionally followed by: if CONDITION; repeatable")
	f.StringArrayVarP(&o.Commands, "execute", "x", nil, "with --debug, debugger `command` to run once the program has stopped; repeatable")
	f.BoolVar(&o.Batch, "batch", false, "with --debug, exit after the commands")
	f.StringVar(&o.Debugger, "debugger", "", "with --debug, gdb or lldb (default gdb)")
	completeWith(cmd, "debugger", "gdb", "lldb")
	cmd.MarkFlagsMutuallyExclusive("debug", "update")
	cmd.MarkFlagsMutuallyExclusive("debug", "json")
	return cmd
}

// makeRepeatable has a flag that is bound already collect its values in a list.
func makeRepeatable(flag *pflag.Flag, values *[]string) {
	var set pflag.FlagSet
	set.StringArrayVar(values, flag.Name, nil, "")
	list := set.Lookup(flag.Name)
	flag.Value, flag.DefValue, flag.Usage = list.Value, list.DefValue, flag.Usage+"; repeatable"
}

func (o *testFlags) print(u *ui.UI, report lit.Report) error {
	if !o.json {
		report.Print(u.Out)
	} else if err := u.JSON(report); err != nil {
		return err
	}
	if o.junit == "" {
		return nil
	}
	return report.WriteJUnit(o.junit)
}
