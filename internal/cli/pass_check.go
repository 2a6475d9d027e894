package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

type checkFlags struct {
	toolchain project.SessionFlags
	opt       string
	json      bool
}

func passCheckCommand(u *ui.UI) *cobra.Command {
	var o checkFlags
	cmd := &cobra.Command{
		Use:     "check PLUGIN.so",
		Short:   "Say whether a built plugin will load, and if not, why; runs none of its code",
		Example: "  tcb pass check count.so\n  tcb pass check count.so --opt /usr/bin/opt-14 --json",
		Args:    cobra.ExactArgs(1),
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			return runCheck(cmd.Context(), u, p, &o, args[0])
		}),
	}
	bindSession(cmd, u, &o.toolchain)
	cmd.Flags().StringVar(&o.opt, "opt", "", "check against the opt at this `path` on the host, with no engine")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the verdict as JSON")
	cmd.MarkFlagsMutuallyExclusive("opt", "toolchain")
	return cmd
}

func runCheck(ctx context.Context, u *ui.UI, p *project.Project, o *checkFlags, path string) error {
	plugin, err := abi.ReadPlugin(abi.Host{}, path)
	if err != nil {
		return err
	}
	if o.opt != "" {
		verdict, err := abi.Check(abi.Host{}, o.opt, 0, plugin)
		if err != nil {
			return err
		}
		return o.report(u, path, o.opt, verdict)
	}
	s, spec, closeStore, err := openToolchain(ctx, u, p, o.toolchain, project.Needs{})
	if err != nil {
		return err
	}
	defer closeStore()
	return inSession(ctx, project.Host(s, u), spec, []string{plugin.Path}, func(open *session.Session) error {
		verdict, err := pass.Check(ctx, open, plugin)
		if err != nil {
			return err
		}
		return o.report(u, path, spec.Image.Manifest.ShortName(), verdict)
	})
}

func (o *checkFlags) report(u *ui.UI, plugin, opt string, verdict abi.Verdict) (err error) {
	switch {
	case o.json:
		err = u.JSON(verdict)
	case verdict.Compatible:
		fmt.Fprintf(u.Out, "%s will load into %s\n%s", plugin, opt, verdict)
	default:
		fmt.Fprintf(u.Out, "%s will not load into %s:\n%s", plugin, opt, verdict)
	}
	if err == nil && !verdict.Compatible {
		return ExitStatus(1)
	}
	return err
}
