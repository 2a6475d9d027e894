// Command manual writes the reference from the commands themselves.
//
//	manual        prints docs/commands.md
//	manual DIR    fills a folder with the man pages and the shells' completions
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/tcb-dev/tcb/internal/cli"
	"github.com/tcb-dev/tcb/internal/ui"
)

func main() {
	if len(os.Args) == 1 {
		reference(os.Stdout, commands())
	} else if err := forRelease(commands(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func commands() *cobra.Command { return cli.Root(ui.New(nil, io.Discard, io.Discard), false) }

func reference(w io.Writer, root *cobra.Command) {
	fmt.Fprint(w, "# Commands\n\n`make manual` writes this page from the text of `--help`.\n")
	walk(root, func(cmd *cobra.Command) {
		if cmd == root || cmd.Parent().Name() == "completion" {
			return
		}
		fmt.Fprintf(w, "\n## %s\n\n%s.\n\n```text\n%s\n\n%s\n", cmd.CommandPath(), strings.TrimSuffix(cmd.Short, "."), cmd.UseLine(), cmd.Example)
		if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
			fmt.Fprint(w, "\n", flags)
		}
		fmt.Fprint(w, "```\n")
		if cmd.HasAvailableInheritedFlags() {
			fmt.Fprintf(w, "\nIt also takes the flags of `%s`.\n", cmd.Parent().CommandPath())
		}
	})
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

func forRelease(root *cobra.Command, dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	root.DisableAutoGenTag = true
	return errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Source: "tcb", Manual: "tcb"}, man),
		root.GenBashCompletionFileV2(completions+"/tcb.bash", true),
		root.GenZshCompletionFile(completions+"/_tcb"),
		root.GenFishCompletionFile(completions+"/tcb.fish", true),
	)
}
