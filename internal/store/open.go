package store

import (
	"context"

	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// Options say what a store uses besides the engine. All may be empty.
type Options struct {
	Cache *remotecache.Cache
	// Builder is the address of a standalone buildkitd, and BuilderTLS the directory of its certificates.
	Builder, BuilderTLS string
	// EngineOptional lets a store with a Builder work without an engine. It can then only publish images.
	EngineOptional bool
}

// Open connects to the engine, and to a standalone builder if there is one.
func Open(ctx context.Context, display *ui.Display, opts Options) (s Store, err error) {
	s.Display, s.Shared = display, opts.Cache
	s.Work, err = workdir.Find()
	if err != nil {
		return s, err
	}
	if opts.Builder != "" {
		step := display.Start("connect to the builder")
		s.Standalone, err = engine.ConnectBuilder(ctx, opts.Builder, opts.BuilderTLS)
		step.Drop()
		if err != nil {
			return s, err
		}
	}
	done := display.Wait("connect to the engine")
	s.Engine, err = engine.Connect(ctx)
	done()
	if err != nil && opts.EngineOptional && s.Standalone != nil {
		display.Note("no engine can be used here, so images are only published")
		return s, nil
	}
	return s, err
}

// Close disconnects from the engine.
func (s Store) Close() {
	if s.Engine != nil {
		s.Engine.Close()
	}
}
