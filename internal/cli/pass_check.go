package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

type checkFlags struct {
	project.PassFlags
	opt  string
	json bool
}

func passCheckCommand(u *ui.UI) *cobra.Command {
	var o checkFlags
	cmd := &cobra.Command{
		Use:     "check PLUGIN.so",
		Short:   "Say whether a built plugin will load, and why not, without running any of its code",
		Example: "  tcb pass check count.so\n  tcb pass check count.so --opt /usr/bin/opt-14 --json",
		Args:    cobra.ExactArgs(1),
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			return runCheck(cmd.Context(), u, p, &o, args[0])
		}),
	}
	bindSession(cmd, u, &o.SessionFlags)
	bindLoad(cmd, &o.PassFlags)
	cmd.Flags().StringVar(&o.opt, "opt", "", "`path` of an opt on the host to check against, which needs no engine")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the verdict as JSON")
	cmd.MarkFlagsMutuallyExclusive("opt", "toolchain")
	return cmd
}

func runCheck(ctx context.Context, u *ui.UI, p *project.Project, o *checkFlags, path string) (err error) {
	plugins, err := project.ReadPlugins(slices.Concat([]string{path}, o.Load))
	if err != nil {
		return err
	}
	if o.opt != "" {
		verdict, err := abi.Check(abi.Host{}, o.opt, 0, plugins[0], plugins[1:]...)
		if err != nil {
			return err
		}
		return o.report(u, path, o.opt, verdict)
	}
	var request project.PassJob
	if request.Session, err = p.Session(o.SessionFlags, u.Display); err != nil {
		return err
	}
	for _, plugin := range plugins {
		request.Request.Loads = append(request.Request.Loads, plugin.Path)
	}
	job, err := request.Open(ctx, u, false)
	if err != nil {
		return err
	}
	defer job.CloseInto(&err)
	verdict, err := job.Check(ctx, plugins[0], plugins[1:])
	if err != nil {
		return err
	}
	return o.report(u, path, job.Session.Image.Manifest.ShortName(), verdict)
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
