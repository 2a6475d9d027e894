package project

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

// BuilderFlags say where and how an image is built.
type BuilderFlags struct {
	Jobs                          int
	Progress, Builder, BuilderTLS string
}

// Check refuses values that are out of range.
func (f BuilderFlags) Check() error {
	switch {
	case f.Jobs < 0:
		return Usage("--jobs takes a number above 0")
	case !slices.Contains(ui.Modes, f.Progress):
		return Usage("--progress takes %s, not %q", strings.Join(ui.Modes, ", "), f.Progress)
	}
	return nil
}

// Builder returns the options for a store that builds as the flags and variables say.
func (p *Project) Builder(flags BuilderFlags) store.Options {
	return store.Options{
		Builder:    cmp.Or(flags.Builder, os.Getenv("TCB_BUILDER")),
		BuilderTLS: p.Abs(cmp.Or(flags.BuilderTLS, os.Getenv("TCB_BUILDER_TLS"))),
	}
}

// BuildFlags are the flags of `tcb build` that do not describe the image.
type BuildFlags struct {
	BuilderFlags
	Platform, Cache                         string
	NoCache, CacheOnly, Push, AcceptLicence bool
}

// BuildRequest says how `tcb build` gets its images.
type BuildRequest struct {
	Store store.Options
	// Options lacks the parts that belong to each recipe.
	Options store.BuildOptions
}

// Build resolves the flags of `tcb build`.
func (p *Project) Build(flags BuildFlags) (r BuildRequest, err error) {
	r.Options = store.BuildOptions{Jobs: flags.Jobs, NoCache: flags.NoCache, CacheOnly: flags.CacheOnly, Push: flags.Push, AcceptLicence: flags.AcceptLicence}
	r.Store = p.Builder(flags.BuilderFlags)
	r.Store.EngineOptional = flags.Push
	r.Store.Cache, err = p.Cache(flags.Cache)
	if err == nil && r.Store.Cache == nil && (flags.Push || flags.CacheOnly) {
		err = Usage("--push and --cache-only need a cache; name one with --cache, TCB_CACHE or tcb.toml")
	}
	return r, err
}
