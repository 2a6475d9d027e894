package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

const cacheUsage = "look for built images in this `repository` or directory (default: TCB_CACHE, or tcb.toml)"

// bindSession binds the flags that every session takes. Project.Session resolves them.
func bindSession(cmd *cobra.Command, u *ui.UI, o *project.SessionFlags) {
	f := cmd.Flags()
	f.StringVar(&o.Toolchain, "toolchain", "", "`image` to use: a tag, a key prefix, or a short name such as llvm-10-debug (default: TCB_TOOLCHAIN, tcb.toml, or the only toolchain)")
	f.StringVar(&o.Cache, "cache", "", cacheUsage)
	f.StringArrayVar(&o.Env, "env", nil, "set a variable in the session, as `NAME[=VALUE]`; NAME alone passes on your own value; repeatable")
	f.StringArrayVar(&o.Mount, "mount", nil, "make a file or directory visible in the session at its own path, as `PATH[:rw]`; read-only without :rw; repeatable")
	_ = cmd.RegisterFlagCompletionFunc("toolchain", completeToolchain(u))
}

// openToolchain resolves the session flags and opens their toolchain.
func openToolchain(ctx context.Context, u *ui.UI, p *project.Project, flags project.SessionFlags, needs project.Needs) (store.Store, session.Spec, func(), error) {
	settings, err := p.Session(flags, u.Display)
	if err != nil {
		return store.Store{}, session.Spec{}, nil, err
	}
	s, image, closeStore, err := settings.Toolchain.Open(ctx, u.Display, needs)
	return s, settings.Spec(image), closeStore, err
}

// inSession runs a function in a session that has the scripts for passes, and can also read some files.
func inSession(ctx context.Context, host session.Host, spec session.Spec, reads []string, run func(*session.Session) error) (err error) {
	spec.Reads, spec.Scripts = slices.Concat(spec.Reads, session.WithNeighbours(reads...)), pass.Scripts
	open, err := host.Open(ctx, spec)
	if err != nil {
		return err
	}
	defer open.CloseInto(&err)
	return run(open)
}
