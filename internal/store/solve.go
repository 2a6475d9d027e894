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
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// Cost is measured in the compile step. The times for more cores are predicted from ninja's log.
type Cost struct {
	Jobs         int     `json:"jobs"`
	CPU          float64 `json:"cpu_seconds"`
	PeakMemory   int64   `json:"peak_memory"`
	CriticalPath float64 `json:"critical_path_seconds"`
	On16         float64 `json:"seconds_on_16_cores"`
	On64         float64 `json:"seconds_on_64_cores"`
}

func (s Store) builder() *engine.Builder {
	if s.Standalone != nil {
		return s.Standalone
	}
	return s.Engine.Builder()
}

func (s Store) canBuild() error {
	if s.Standalone != nil {
		return nil
	}
	return s.Engine.CanBuild()
}

// solve downloads what a spec needs, and has the builder make its image.
func (s Store) solve(ctx context.Context, spec toolchains.Spec, output engine.Output, opts BuildOptions) (*Cost, error) {
	if err := s.checkLicence(spec, opts.AcceptLicence); err != nil {
		return nil, err
	}
	key := llb.Key(spec)
	defer s.trackRecords(ctx, key)()
	if plain, ok := s.plainImage(ctx, spec, opts); ok {
		return nil, s.addPackages(ctx, spec, plain, output)
	}
	jobs, err := s.survey(ctx, spec, opts)
	if err != nil {
		return nil, err
	}
	if err := s.fetch(ctx, spec.Files(), opts.Archive); err != nil {
		return nil, err
	}
	if spec.Archive != nil && spec.Archive.Checkout != "" {
		// Otherwise each edit of the checkout would leave another archive in the download cache.
		defer os.Remove(s.downloads().Path(spec.Archive.SHA256))
	}
	if spec.Open {
		if spec, err = s.settle(ctx, spec); err != nil {
			return nil, err
		}
	}
	job, watcher, err := s.job(ctx, spec, llb.Image(spec, llb.Options{NoCache: opts.NoCache, Fresh: opts.fresh}))
	if err != nil {
		return nil, err
	}
	job.Secrets = map[string][]byte{llb.JobsSecret: []byte(strconv.Itoa(jobs))}
	err = s.builder().Export(ctx, job, output, func(facts images.Facts) (images.Manifest, error) {
		manifest, err := describe(spec, key, facts)
		if err == nil {
			err = s.addPackageVersions(manifest.Sources, spec.Files())
		}
		return manifest, err
	})
	if step, ok := errors.AsType[*engine.StepError](err); ok && step.Step == llb.CompileStep {
		return nil, fmt.Errorf("%w\n%s", err, s.keepLog(ctx, spec, key))
	}
	return watcher.cost, err
}

// settle unpacks the source to learn its major, and downloads what that major borrows.
func (s Store) settle(ctx context.Context, spec toolchains.Spec) (toolchains.Spec, error) {
	text, err := s.read(ctx, spec, llb.Major, "major")
	if err != nil {
		return spec, err
	}
	major, err := strconv.Atoi(string(text))
	if err != nil {
		return spec, err
	}
	spec = spec.Borrowing(major)
	return spec, s.fetch(ctx, spec.Files(), nil)
}

// Survey asks the builder what it has.
func (s Store) Survey(ctx context.Context, spec toolchains.Spec) (Builder, error) {
	var builder Builder
	if err := s.canBuild(); err != nil {
		return builder, err
	}
	if err := s.fetch(ctx, []toolchains.File{spec.Busybox}, nil); err != nil {
		return builder, err
	}
	text, err := s.read(ctx, spec, llb.Survey, "builder.json")
	if err == nil {
		return builder, json.Unmarshal(text, &builder)
	}
	if arch, _ := s.Arch(); errors.As(err, new(*engine.StepError)) && arch != spec.Arch {
		err = fmt.Errorf("%w\nThe builder is %s and must emulate %s; install qemu-user-static there, or use a native one with --builder", err, arch, spec.Arch)
	}
	return builder, err
}

// survey checks that the build fits the builder, and returns the number of compile jobs.
func (s Store) survey(ctx context.Context, spec toolchains.Spec, opts BuildOptions) (jobs int, err error) {
	builder, err := s.Survey(ctx, spec)
	if err != nil {
		return 0, err
	}
	if spec.Kind.FromSource() && builder.Disk < spec.Needs().Disk {
		if builder.Used, err = s.usedDisk(ctx, spec); err != nil {
			return 0, err
		}
	}
	if jobs, err = builder.Jobs(spec.Needs(), opts.Jobs); err == nil && spec.Kind.FromSource() {
		s.Display.Note("compiling with %d jobs; a cold build takes about %v of CPU time", jobs, spec.Needs().CPU.Round(time.Minute))
	}
	return jobs, err
}

// usedDisk returns how much of the disk that a source build needs has been filled by its earlier runs.
func (s Store) usedDisk(ctx context.Context, spec toolchains.Spec) (used int64, err error) {
	text, err := s.read(ctx, spec, llb.Usage, "usage")
	if err == nil {
		err = json.Unmarshal(text, &used)
	}
	if used > 0 {
		// The compile has started, so the steps before it are in the builder's cache.
		used += toolchains.SetUpDisk
	}
	return used, err
}

func (s Store) read(ctx context.Context, spec toolchains.Spec, graph func(toolchains.Spec, llb.Options) llb.Graph, path string) ([]byte, error) {
	job, _, err := s.job(ctx, spec, graph(spec, llb.Options{Nonce: rand.Text()}))
	if err != nil {
		return nil, err
	}
	return s.builder().ReadFile(ctx, job, path)
}

// keepLog copies a failed compile's log out of the builder, and returns a message that says where it is.
func (s Store) keepLog(ctx context.Context, spec toolchains.Spec, key string) string {
	log, err := s.read(ctx, spec, llb.Log, "build.log")
	var dir string
	if err == nil {
		dir, err = s.Work.Make(workdir.Logs)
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

func (s Store) job(ctx context.Context, spec toolchains.Spec, graph llb.Graph) (engine.Job, *watcher, error) {
	w := &watcher{display: s.Display, steps: map[string]*ui.Step{}}
	job := engine.Job{State: graph.State, Arch: spec.Arch, Folders: map[string]engine.Folder{}, Steps: graph.Steps, Time: time.Unix(llb.Epoch, 0).UTC(), Observer: w}
	for name, input := range graph.Inputs {
		folder, err := s.folder(ctx, filepath.Base(name), input)
		if err != nil {
			return job, w, err
		}
		job.Folders[name] = folder
	}
	return job, w, nil
}
