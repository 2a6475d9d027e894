package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// builderFlags say where and how a graph is solved.
type builderFlags struct {
	jobs                            int
	progress, address, certificates string
}

func (o *builderFlags) bind(cmd *cobra.Command) {
	f := cmd.PersistentFlags()
	f.IntVarP(&o.jobs, "jobs", "j", 0, "compile jobs (default: what the builder's cores and memory allow)")
	f.StringVar(&o.progress, "progress", "auto", "auto, tty, plain or quiet")
	f.StringVar(&o.address, "builder", "", "build on the buildkitd at this `address`: unix, tcp, ssh, docker-container or kube-pod (default: TCB_BUILDER, or the engine)")
	f.StringVar(&o.certificates, "builder-tls", "", "a `folder` with ca.pem, cert.pem and key.pem for a tcp builder (default: TCB_BUILDER_TLS)")
	completeWith(cmd, "progress", ui.Modes...)
}

func (o *builderFlags) check() error {
	switch {
	case o.jobs < 0:
		return usage("--jobs takes a number above 0")
	case !slices.Contains(ui.Modes, o.progress):
		return usage("--progress takes %s, not %q", strings.Join(ui.Modes, ", "), o.progress)
	}
	return nil
}

// with runs a function with a store that builds as the flags say. Unless it needsEngine, a standalone builder is enough.
func (o *builderFlags) with(ctx context.Context, needsEngine bool, run func(store.Store) error) (err error) {
	if err := o.check(); err != nil {
		return err
	}
	s := store.Store{Display: ui.Standard().Display}
	s.Display.SetMode(o.progress)
	if s.Work, err = workdir.Find(); err != nil {
		return err
	}
	if address := cmp.Or(o.address, os.Getenv("TCB_BUILDER")); address != "" {
		step := s.Display.Start("connect to the builder")
		s.Standalone, err = engine.ConnectBuilder(ctx, address, cmp.Or(o.certificates, os.Getenv("TCB_BUILDER_TLS")))
		if step.Drop(); err != nil {
			return err
		}
	}
	if s.Engine, err = connect(ctx); err == nil {
		defer s.Engine.Close()
	} else if needsEngine || s.Standalone == nil {
		return err
	} else {
		s.Display.Note("no engine can be used here, so images are only published")
	}
	return run(s)
}

// withStore runs a function with the engine's store.
func withStore(ctx context.Context, run func(store.Store) error) error {
	dir, err := workdir.Find()
	if err != nil {
		return err
	}
	eng, err := connect(ctx)
	if err != nil {
		return err
	}
	defer eng.Close()
	return run(store.Store{Engine: eng, Work: dir, Display: ui.Standard().Display})
}

func connect(ctx context.Context) (*engine.Engine, error) {
	defer ui.Standard().Wait("connect to the engine")()
	return engine.Connect(ctx)
}
