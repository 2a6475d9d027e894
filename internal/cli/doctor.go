package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

type finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

type diagnosis struct {
	OK     bool      `json:"ok"`
	Checks []finding `json:"checks"`
}

func (d *diagnosis) add(name, detail string, err error) {
	if err != nil {
		d.OK, detail = false, err.Error()
	}
	d.Checks = append(d.Checks, finding{name, err == nil, detail})
}

func doctorCommand(u *ui.UI) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check that this machine can build and debug",
		Example: "  tcb doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := diagnosis{OK: true}
			if err := withStore(cmd.Context(), u, func(s store.Store) error { return d.examine(cmd.Context(), u, s) }); err != nil {
				d.add("engine", "", err)
			}
			if asJSON {
				if err := u.JSON(d); err != nil {
					return err
				}
			} else {
				for _, check := range d.Checks {
					fmt.Fprintf(u.Out, "%-4s  %s: %s\n", map[bool]string{true: "ok", false: "FAIL"}[check.OK], check.Name, check.Detail)
				}
			}
			if !d.OK {
				return ExitStatus(1)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}

func (d *diagnosis) examine(ctx context.Context, u *ui.UI, s store.Store) error {
	info, err := s.Engine.Info()
	if err != nil {
		return err
	}
	spec, err := toolchains.Resolve(toolchains.Request{Kind: toolchains.Debug, Arch: info.Arch})
	if err != nil {
		return err
	}
	d.add("engine", fmt.Sprintf("Docker %s for %s at %s", info.Version, info.Arch, s.Engine.Host), nil)
	dir, err := s.Work.Make()
	d.add("cache", dir, err)

	builder, err := s.Survey(ctx, spec)
	jobs := 0
	if err == nil {
		jobs, err = builder.Jobs(spec.Needs(), 0)
	}
	d.add("builder", fmt.Sprintf("%d cores, %s of memory and %s of free disk: a debug build runs %d jobs",
		builder.CPUs, store.Size(builder.Memory), store.Size(builder.Disk), jobs), err)

	list, err := s.Engine.Images(ctx)
	if err != nil {
		return err
	}
	for _, image := range list {
		if image.Manifest.Arch != info.Arch || image.Manifest.Product != images.LLVM {
			continue
		}
		p, err := project.Load(".")
		if err != nil {
			return err
		}
		err = tryDebugger(ctx, project.Host(s, u), session.Spec{Image: image, Dir: p.Dir})
		d.add("debugger", "gdb runs a program in "+image.Tag, err)
		break
	}
	return nil
}

func tryDebugger(ctx context.Context, host session.Host, spec session.Spec) (err error) {
	open, err := host.Open(ctx, spec)
	if err != nil {
		return err
	}
	defer open.CloseInto(&err)
	var warnings strings.Builder
	err = open.Run(ctx, []string{"gdb", "-nx", "-batch", "-ex", "run", "/usr/bin/true"}, nil, io.Discard, &warnings)
	if warnings.Len() > 0 {
		return errors.New(strings.TrimSpace(warnings.String()))
	}
	return err
}
