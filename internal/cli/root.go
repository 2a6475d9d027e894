// Package cli holds the commands, one in each file. A command binds its flags, calls a workflow and prints the result.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

// ExitStatus ends tcb with a code and no message.
type ExitStatus = session.ExitStatus

// UsageError is a mistake on the command line.
type UsageError = project.UsageError

func usage(format string, args ...any) error { return project.Usage(format, args...) }

// ErrNeedsGuard asks the caller of Run to run the same command line in a guarded process, which can clean up
// even after SIGKILL. A debugger that dies without detaching would leave breakpoints in a process on the device.
var ErrNeedsGuard = errors.New("this command needs a guard process")

// Root is the tree of all commands. guarded says that this process has a guard.
func Root(u *ui.UI, guarded bool) *cobra.Command {
	root := group(u, "tcb", "Build pinned LLVM toolchains, and debug passes and Android programs with them",
		buildCommand(u), keyCommand(u), lsCommand(u), inspectCommand(u), verifyCommand(u), rmCommand(u), pruneCommand(u), doctorCommand(u),
		shellCommand(u, guarded), passCommand(u), traceCommand(u), symbolizeCommand(u), dapCommand(u, guarded), initCommand(u), versionCommand(u))
	root.Example = "  tcb build llvm --version 10 --debug\n  tcb pass debug count.cpp two.ll"
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version()
	root.SetOut(u.Out)
	root.SetErr(u.Err)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range cobraExamples {
		cmd, _, _ := root.Find(strings.Fields(path))
		cmd.Example = "  " + example
	}
	return root
}

// cobraExamples are for the commands that cobra adds.
var cobraExamples = map[string]string{
	"help":                  "tcb help pass debug",
	"completion":            "source <(tcb completion bash)",
	"completion bash":       "source <(tcb completion bash)",
	"completion zsh":        "source <(tcb completion zsh)",
	"completion fish":       "tcb completion fish | source",
	"completion powershell": "tcb completion powershell | Out-String | Invoke-Expression",
}

// Run runs a command line.
func Run(ctx context.Context, u *ui.UI, args []string, guarded bool) error {
	root := Root(u, guarded)
	root.SetArgs(args)

	// An error that comes before the command starts is a usage error.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups()
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		return usage("%w; see: %s --help", err, cmd.CommandPath())
	}
	return err
}

// group is a command that only holds others. Its help shows the first example of each.
func group(u *ui.UI, name, short string, commands ...*cobra.Command) *cobra.Command {
	var examples []string
	for _, command := range commands {
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
	}
	cmd := &cobra.Command{
		Example:                    strings.Join(examples, "\n"),
		Use:                        name,
		Short:                      short,
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q (did you mean %s?)", args[0], strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(u.Err)
			_ = cmd.Help()
			return ExitStatus(2)
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// inProject loads the project of the current directory before a command runs.
func inProject(run func(cmd *cobra.Command, p *project.Project, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p, err := project.Load(".")
		if err != nil {
			return err
		}
		return run(cmd, p, args)
	}
}

// withStore runs a function with the engine's store, for commands that use no cache and no project.
func withStore(ctx context.Context, u *ui.UI, run func(store.Store) error) error {
	s, err := store.Open(ctx, u.Display, store.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	return run(s)
}

// firstGiven returns the name of a flag of the set that is on the command line, or "" if none is.
func firstGiven(flags *pflag.FlagSet) (name string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = cmp.Or(name, flag.Name)
		}
	})
	return name
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
