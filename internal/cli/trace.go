package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/trace"
	"github.com/tcb-dev/tcb/internal/ui"
)

var traceFormats = map[string]func(*ui.UI, trace.Trace) error{
	"tree": func(u *ui.UI, t trace.Trace) error { return t.WriteTree(u.Out) },
	"svg":  func(u *ui.UI, t trace.Trace) error { return t.WriteSVG(u.Out) },
	"json": func(u *ui.UI, t trace.Trace) error { return u.JSON(t) },
}

type traceFlags struct {
	session project.SessionFlags
	request trace.Request
	format  string
}

func traceCommand(u *ui.UI) *cobra.Command {
	var o traceFlags
	cmd := &cobra.Command{
		Use:   "trace --to FUNCTION... -- COMMAND...",
		Short: "Show every call path by which clang or opt reaches the given functions",
		Example: `  tcb trace --to Sema::ActOnStartOfFunctionDef -- clang -c two.c
  tcb trace --to InstCombiner::visitMul --from runOnFunction --format svg -- opt -O1 -disable-output two.ll > tree.svg`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			names, command := splitAtDash(cmd, args)
			o.request.To, o.request.Command = append(o.request.To, names...), command
			return runTrace(cmd.Context(), u, p, o)
		}),
	}
	bindSession(cmd, u, &o.session)
	f := cmd.Flags()
	f.StringArrayVar(&o.request.To, "to", nil, "`function` to trace, optionally qualified, as in Sema::ActOnIfStmt; repeatable")
	f.StringVar(&o.request.From, "from", "", "show only the paths through this `function`, starting at it")
	f.IntVar(&o.request.Limit, "limit", trace.DefaultHits, "record at most this many `hits` for each function")
	f.StringVar(&o.format, "format", "tree", "output `format`: tree, json or svg")
	completeWith(cmd, "format", "tree", "json", "svg")
	_ = cmd.MarkFlagRequired("to")
	return cmd
}

func runTrace(ctx context.Context, u *ui.UI, p *project.Project, o traceFlags) error {
	if err := o.request.Check(); err != nil {
		return err
	}
	write := traceFormats[o.format]
	if write == nil {
		return usage("--format takes tree, json or svg, not %q", o.format)
	}
	settings, err := p.Session(o.session, u.Display)
	if err != nil {
		return err
	}
	result, err := trace.Run(ctx, u, settings, o.request)
	if err != nil {
		return err
	}
	if err := write(u, result); err != nil {
		return err
	}
	for _, note := range append(result.Remarks(), result.Advice()...) {
		u.Note("%s", note)
	}
	if !result.Succeeded() {
		return ExitStatus(1)
	}
	return nil
}
