package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/stack"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

var traceFormats = map[string]func(stack.Trace, io.Writer) error{
	"tree": stack.Trace.WriteTree,
	"svg":  stack.Trace.WriteSVG,
	"json": func(trace stack.Trace, w io.Writer) error { return ui.New(nil, w, w).JSON(trace) },
}

type traceFlags struct {
	toolchain project.SessionFlags
	request   stack.Request
	format    string
}

func traceCommand(u *ui.UI) *cobra.Command {
	var o traceFlags
	cmd := &cobra.Command{
		Use:   "trace --to FUNCTION... -- COMMAND...",
		Short: "Show every call path by which clang or opt reaches some functions",
		Example: `  tcb trace --to Sema::ActOnStartOfFunctionDef -- clang -c two.c
  tcb trace --to InstCombiner::visitMul --from runOnFunction --format svg -- opt -O1 -disable-output two.ll > tree.svg`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			names, command := splitAtDash(cmd, args)
			o.request.To, o.request.Command = append(o.request.To, names...), command
			return o.run(cmd.Context(), u, p)
		}),
	}
	bindSession(cmd, u, &o.toolchain)
	f := cmd.Flags()
	f.StringArrayVar(&o.request.To, "to", nil, "a `function`, with as many of its scopes as you like; more may follow")
	f.StringVar(&o.request.From, "from", "", "show only the paths through this `function`, from there down")
	f.IntVar(&o.request.Limit, "limit", stack.DefaultHits, "record at most this many `hits` for each name")
	f.StringVar(&o.format, "format", "tree", "tree, json or svg")
	completeWith(cmd, "format", "tree", "json", "svg")
	_ = cmd.MarkFlagRequired("to")
	return cmd
}

func (o *traceFlags) run(ctx context.Context, u *ui.UI, p *project.Project) error {
	r := o.request
	switch {
	case len(r.Command) == 0 || len(r.To) == 0 || slices.Contains(r.To, ""):
		return usage("give functions and then a command, as in: tcb trace --to ParseAST -- clang -c two.c")
	case traceFormats[o.format] == nil:
		return usage("--format takes tree, json or svg, not %q", o.format)
	case r.Limit < 1 || r.Limit > stack.MaxHits:
		return usage("--limit takes a number from 1 to %d", stack.MaxHits)
	}
	var stdin io.Reader = strings.NewReader("")
	if !term.IsTerminal(int(u.In.Fd())) {
		stdin = u.In
	}
	s, image, closeStore, err := openToolchain(ctx, u, p, o.toolchain, project.Needs{Tools: r.Command[:1], Debugger: true})
	if err != nil {
		return err
	}
	defer closeStore()
	return inSession(ctx, s, image, session.FilesAmong(p.Dir, r.Command), func(open *session.Session) error {
		step := s.Display.Start("trace " + r.Command[0])
		trace, err := stack.Record(ctx, open, r, stdin)
		if step.Drop(); err != nil {
			return err
		}
		if err := traceFormats[o.format](trace, u.Out); err != nil {
			return err
		}
		for _, remark := range trace.Remarks() {
			s.Display.Note("%s", remark)
		}
		return traceVerdict(s, image, trace)
	})
}

func traceVerdict(s store.Store, image images.Image, trace stack.Trace) error {
	unmatched := slices.ContainsFunc(trace.Targets, func(t stack.Target) bool { return !t.Matched })
	if unmatched && !image.Manifest.DebugInfo {
		s.Display.Note("%s names only the functions that it exports; for all, use: tcb build llvm --version %d --debug --with clang",
			image.Manifest.ShortName(), image.Manifest.Major())
	}
	if trace.From != nil && trace.From.Hits > 0 && len(trace.Roots) == 0 {
		s.Display.Note("no recorded path leads through %s", trace.From.Name)
	}
	if unmatched || len(trace.Roots) == 0 {
		return ExitStatus(1)
	}
	return nil
}
