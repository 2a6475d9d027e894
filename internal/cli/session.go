package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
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

func inSession(ctx context.Context, s store.Store, image images.Image, reads []string, run func(*session.Session) error) error {
	open, err := session.Host{Engine: s.Engine, Work: s.Work}.Open(ctx, image, reads...)
	if err != nil {
		return err
	}
	defer open.Close()
	return run(open)
}
