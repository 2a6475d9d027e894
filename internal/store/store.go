// Package store finds or builds the image for a Spec.
package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/cache"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/progress"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// Store is an engine's toolchains, with the means to make more.
type Store struct {
	Engine  *engine.Engine
	Cache   cache.Dir
	Display *progress.Display
}

// BuildOptions change how an image is built, never what it holds.
type BuildOptions struct {
	// Jobs is 0 to fit it to the builder.
	Jobs    int
	NoCache bool
	// Archive supplies the spec's archive, where that is on the user's disk.
	Archive Supplier
	// AcceptLicence allows the download of an NDK.
	AcceptLicence bool
	// Digest is the one image that a shared cache may supply.
	Digest string
	// onMiss is asked before anything is built.
	onMiss func() error
}

// Built is an image, and what compiling it cost if that was needed.
type Built struct {
	images.Image
	Cost *Cost `json:"cost,omitempty"`
}

// Cost is measured in the compile step. The times for more cores are predicted from ninja's log.
type Cost struct {
	Jobs         int     `json:"jobs"`
	CPU          float64 `json:"cpu_seconds"`
	PeakMemory   int64   `json:"peak_memory"`
	CriticalPath float64 `json:"critical_path_seconds"`
	On16         float64 `json:"seconds_on_16_cores"`
	On64         float64 `json:"seconds_on_64_cores"`
}

// Tag is the name of a spec's image.
func Tag(spec toolchains.Spec) string {
	return images.Tag(string(spec.Product), spec.Major, string(spec.Kind), llb.Key(spec))
}

// Has reports whether the engine has a spec's image.
func (s Store) Has(ctx context.Context, spec toolchains.Spec) bool {
	_, err := s.Engine.Image(ctx, Tag(spec))
	return err == nil
}

// Arch is the architecture that is built for.
func (s Store) Arch(context.Context) (string, error) {
	info, err := s.Engine.Info()
	return info.Arch, err
}

// Build returns the spec's image, and builds it unless the engine has it.
func (s Store) Build(ctx context.Context, spec toolchains.Spec, opts BuildOptions) (Built, error) {
	key, tag := llb.Key(spec), Tag(spec)
	old, err := s.Engine.Image(ctx, tag)
	switch {
	case err == nil && old.Key == key && !opts.NoCache:
		return Built{Image: old}, nil
	case err != nil && !errors.Is(err, engine.ErrNoImage):
		return Built{}, err
	}

	if opts.onMiss != nil {
		if err := opts.onMiss(); err != nil {
			return Built{}, err
		}
	}
	if err := s.checkLicence(spec, opts.AcceptLicence); err != nil {
		return Built{}, err
	}
	jobs, err := s.survey(ctx, spec, opts.Jobs)
	if err != nil {
		return Built{}, err
	}
	if err := s.fetch(ctx, spec.Files(), opts.Archive); err != nil {
		return Built{}, err
	}
	if spec.Archive != nil && spec.Archive.Checkout != "" {
		// Each edit would leave another copy.
		defer os.Remove(s.downloads().Path(spec.Archive.SHA256))
	}
	job, watcher, err := s.job(spec, llb.Image(spec, llb.Options{NoCache: opts.NoCache}))
	if err != nil {
		return Built{}, err
	}
	job.Secrets = map[string][]byte{llb.JobsSecret: []byte(strconv.Itoa(jobs))}
	err = s.Engine.Export(ctx, job, tag, func(facts images.Facts) (images.Manifest, error) { return describe(spec, key, facts) })
	if step, ok := errors.AsType[*engine.StepError](err); ok && step.Step == llb.CompileStep {
		return Built{}, fmt.Errorf("%w\n%s", err, s.keepLog(ctx, spec, key))
	}
	if err != nil {
		return Built{}, err
	}
	image, err := s.Engine.Image(ctx, tag)
	if err == nil && old.ID != "" && old.ID != image.ID {
		err = s.Engine.RemoveUntagged(ctx, old.ID)
	}
	return Built{Image: image, Cost: watcher.cost}, err
}

// Survey asks the builder what it has.
func (s Store) Survey(ctx context.Context, spec toolchains.Spec) (Builder, error) {
	var builder Builder
	if err := s.fetch(ctx, []toolchains.File{spec.Busybox}, nil); err != nil {
		return builder, err
	}
	text, err := s.read(ctx, spec, llb.Survey, "builder.json")
	if err != nil {
		return builder, err
	}
	return builder, json.Unmarshal(text, &builder)
}

func (s Store) survey(ctx context.Context, spec toolchains.Spec, asked int) (jobs int, err error) {
	builder, err := s.Survey(ctx, spec)
	if err != nil {
		return 0, err
	}
	if jobs, err = builder.Jobs(spec.Needs(), asked); err == nil && spec.Kind.FromSource() {
		s.Display.Note("compiling with %d jobs; a cold build takes about %v of CPU time", jobs, spec.Needs().CPU.Round(time.Minute))
	}
	return jobs, err
}

func (s Store) read(ctx context.Context, spec toolchains.Spec, graph func(toolchains.Spec, llb.Options) llb.Graph, path string) ([]byte, error) {
	job, _, err := s.job(spec, graph(spec, llb.Options{Nonce: rand.Text()}))
	if err != nil {
		return nil, err
	}
	return s.Engine.ReadFile(ctx, job, path)
}

// keepLog copies a failed compile's log out of the builder, and says where it is.
func (s Store) keepLog(ctx context.Context, spec toolchains.Spec, key string) string {
	log, err := s.read(ctx, spec, llb.Log, "build.log")
	var dir string
	if err == nil {
		dir, err = s.Cache.Make(cache.Logs)
	}
	path := filepath.Join(dir, key[:12]+".log")
	if err == nil {
		err = os.WriteFile(path, log, 0o600)
	}
	if err != nil {
		return fmt.Sprintf("The whole log could not be saved: %v", err)
	}
	return fmt.Sprintf("The whole log is in %s. The same command resumes the build.", path)
}

func (s Store) job(spec toolchains.Spec, graph llb.Graph) (engine.Job, *watcher, error) {
	w := &watcher{display: s.Display, steps: map[string]*progress.Step{}}
	job := engine.Job{State: graph.State, Arch: spec.Arch, Folders: map[string]engine.Folder{}, Time: time.Unix(llb.Epoch, 0).UTC(), Observer: w}
	for name, input := range graph.Inputs {
		folder, err := s.folder(filepath.Base(name), input)
		if err != nil {
			return job, w, err
		}
		job.Folders[name] = folder
	}
	return job, w, nil
}
