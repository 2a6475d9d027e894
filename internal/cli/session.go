package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/stack"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

const cacheUsage = "look for built images in this `repository` or directory (default: TCB_CACHE, or tcb.toml)"

// bindSession binds the flags that every session takes. Project.Session resolves them.
func bindSession(cmd *cobra.Command, u *ui.UI, o *project.SessionFlags) {
	f := cmd.Flags()
	f.StringVar(&o.Toolchain, "toolchain", "", "`image` to use: a tag, a key prefix, or a short name such as llvm-10-debug (default: TCB_TOOLCHAIN, tcb.toml, or the only toolchain)")
	f.StringVar(&o.Cache, "cache", "", cacheUsage)
	_ = cmd.RegisterFlagCompletionFunc("toolchain", completeToolchain(u))
}

// openToolchain resolves the session flags and opens their toolchain.
func openToolchain(ctx context.Context, u *ui.UI, p *project.Project, flags project.SessionFlags, needs project.Needs) (store.Store, images.Image, func(), error) {
	request, err := p.Session(flags, u.Display)
	if err != nil {
		return store.Store{}, images.Image{}, nil, err
	}
	return request.Toolchain.Open(ctx, u.Display, needs)
}

func sessionHost(s store.Store) session.Host {
	streams := ui.Standard()
	streams.Display = s.Display
	return session.Host{Engine: s.Engine, Work: s.Work, UI: streams}
}

func sessionSpec(image images.Image, reads []string) (session.Spec, error) {
	dir, err := session.RealPath(".")
	return session.Spec{Image: image, Dir: dir, Reads: session.WithNeighbours(reads...), Scripts: append(stack.Scripts[1:], pass.Scripts...)}, err
}

func inSession(ctx context.Context, s store.Store, image images.Image, reads []string, run func(*session.Session) error) (err error) {
	spec, err := sessionSpec(image, reads)
	if err != nil {
		return err
	}
	open, err := sessionHost(s).Open(ctx, spec)
	if err != nil {
		return err
	}
	defer open.CloseInto(&err)
	return run(open)
}
