// Package cli holds the commands: one file each, which binds flags, calls and prints.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/session"
)

// ExitStatus ends tcb with a code and no message.
type ExitStatus = session.ExitStatus

// UsageError is a mistake on the command line.
type UsageError struct{ error }

func usage(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Root is the tree of all commands.
func Root() *cobra.Command {
	root := group("tcb", "Build pinned LLVM toolchains, and debug passes and Android programs with them",
		buildCommand(), keyCommand(), lsCommand(), inspectCommand(), verifyCommand(), rmCommand(), pruneCommand(), doctorCommand(),
		shellCommand(), passCommand(), traceCommand(), symbolizeCommand(), dapCommand(), initCommand(), versionCommand())
	root.Example = "  tcb build llvm --version 10 --debug\n  tcb pass debug count.cpp two.ll"
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version()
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
func Run(ctx context.Context, args []string) error {
	root := Root()
	root.SetArgs(args)

	// Whatever fails before a command runs is about the command line.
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

// group is a command that only holds others. It shows the first example of each.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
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
			cmd.SetOut(os.Stderr)
			_ = cmd.Help()
			return ExitStatus(2)
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
