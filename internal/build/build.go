// Package build is the workflow of `tcb build` and `tcb key`: it turns recipes into images, or into plans for them.
package build

import (
	"context"
	"runtime"
	"time"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// Pin checks all recipes and hashes their sources, so that a mistake in the last is found before the first is built.
// platform may be empty.
func Pin(ctx context.Context, display *ui.Display, recipes []project.Recipe, platform string) (all []project.Pinned, err error) {
	for _, recipe := range recipes {
		recipe.Request.Arch = platform
		pinned, err := recipe.Pin(ctx, display)
		if err != nil {
			return nil, err
		}
		all = append(all, pinned)
	}
	return all, nil
}

// Run finds, pulls or builds the image of each recipe, and calls report as each is ready.
func Run(ctx context.Context, display *ui.Display, recipes []project.Pinned, request project.BuildRequest, report func(store.Built)) error {
	s, err := store.Open(ctx, display, request.Store)
	if err != nil {
		return err
	}
	defer s.Close()
	// Images are built one at a time, so that each has all of the builder's memory and reuses the steps of earlier ones.
	for _, recipe := range recipes {
		spec, err := recipe.SpecFor(ctx, s)
		if err != nil {
			return err
		}
		opts := request.Options
		opts.Archive, opts.Digest = recipe.Supplier, recipe.Digest
		built, err := s.Build(ctx, spec, opts)
		if err != nil {
			return err
		}
		if c := built.Cost; c != nil {
			display.Note("compiling took %v of CPU time and at most %s of memory; its critical path is %v, so expect %v on 16 cores and %v on 64",
				seconds(c.CPU), store.Size(c.PeakMemory), seconds(c.CriticalPath), seconds(c.On16), seconds(c.On64))
		}
		if opts.Push && built.Published != "" {
			display.Note("the cache has it as %s", built.Published)
		}
		report(built)
	}
	return nil
}

func seconds(s float64) time.Duration { return time.Duration(s+0.5) * time.Second }

// Specs resolves recipes without building them. It uses the engine's architecture if an engine answers quickly, and otherwise the host's.
func Specs(ctx context.Context, display *ui.Display, recipes []project.Pinned) (specs []toolchains.Spec, err error) {
	arch := engineArch(ctx, display)
	for _, recipe := range recipes {
		spec, err := recipe.Spec(arch)
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func engineArch(ctx context.Context, display *ui.Display) string {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	s, err := store.Open(ctx, display, store.Options{})
	if err != nil {
		return runtime.GOARCH
	}
	defer s.Close()
	arch, err := s.Arch()
	if err != nil {
		return runtime.GOARCH
	}
	return arch
}
