package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/client/llb"
	"github.com/moby/buildkit/exporter/containerimage/exptypes"
	gateway "github.com/moby/buildkit/frontend/gateway/client"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/secrets/secretsprovider"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/tonistiigi/fsutil"
	fstypes "github.com/tonistiigi/fsutil/types"

	"github.com/tcb-dev/tcb/images"
)

// Folder is a folder of the client's that a graph reads.
type Folder struct {
	Dir string
	// Only limits it to some files.
	Only []string
}

// Job is a graph to solve.
type Job struct {
	State   llb.State
	Arch    string
	Folders map[string]Folder
	Secrets map[string][]byte
	// Steps are the image's history. A builder would write its own, with the time of day.
	Steps []string
	// Time is given to the folders' files and to the image.
	Time     time.Time
	Observer Observer
}

// ReadFile solves a graph and returns one of its files.
func (b *Builder) ReadFile(ctx context.Context, job Job, path string) ([]byte, error) {
	var content []byte
	err := b.solve(ctx, job, nil, func(ctx context.Context, result *gateway.Result) (err error) {
		content, err = readFile(ctx, result.Ref, path)
		return err
	})
	return content, err
}

// Output is where an image goes: into the builder's engine, or for a standalone one into a docker archive.
type Output struct {
	Tag     string
	Archive *os.File
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// Export solves a graph and stores it as an image. describe gets the image's
// facts and gives its manifest; if it fails, no image is stored.
func (b *Builder) Export(ctx context.Context, job Job, output Output, describe func(images.Facts) (images.Manifest, error)) error {
	export := client.ExportEntry{Type: "moby", Attrs: map[string]string{"name": output.Tag}}
	if output.Archive != nil {
		export.Type, export.Output = client.ExporterDocker, func(map[string]string) (io.WriteCloser, error) { return keptOpen{output.Archive}, nil }
	}
	var history []ocispec.History
	for _, step := range job.Steps {
		history = append(history, ocispec.History{Created: &job.Time, CreatedBy: "tcb: " + step})
	}
	return b.solve(ctx, job, []client.ExportEntry{export}, func(ctx context.Context, result *gateway.Result) error {
		text, err := readFile(ctx, result.Ref, images.FactsPath)
		if err != nil {
			return err
		}
		var facts images.Facts
		if err := json.Unmarshal(text, &facts); err != nil {
			return err
		}
		manifest, err := describe(facts)
		if err != nil {
			return err
		}
		if manifest.Product != images.Server {
			if text, err = readFile(ctx, result.Ref, images.ContentPath); err != nil {
				return err
			}
			manifest.Content = string(text)
		}
		label, err := json.Marshal(manifest)
		if err != nil {
			return err
		}
		config, err := json.Marshal(ocispec.Image{
			Created:  &job.Time,
			Platform: ocispec.Platform{OS: "linux", Architecture: job.Arch},
			Config:   ocispec.ImageConfig{Env: images.Env, Cmd: images.Cmd, Labels: map[string]string{images.ManifestLabel: string(label)}},
			RootFS:   ocispec.RootFS{Type: "layers"},
			History:  history,
		})
		result.AddMeta(exptypes.ExporterImageConfigKey, config)
		return err
	})
}

// readFile reads in pieces, since Docker 20.10 limits a message to 4 MiB.
func readFile(ctx context.Context, ref gateway.Reference, path string) ([]byte, error) {
	const piece = 2 << 20
	var content []byte
	for {
		data, err := ref.ReadFile(ctx, gateway.ReadRequest{Filename: path, Range: &gateway.FileRange{Offset: len(content), Length: piece}})
		if content = append(content, data...); err != nil || len(data) < piece {
			return content, err
		}
	}
}

func (b *Builder) solve(ctx context.Context, job Job, exports []client.ExportEntry, use func(context.Context, *gateway.Result) error) error {
	builder, err := b.dial(ctx)
	if err != nil {
		return err
	}
	defer builder.Close()
	opt := client.SolveOpt{
		Exports:     exports,
		LocalMounts: map[string]fsutil.FS{},
		Session:     []session.Attachable{secretsprovider.FromMap(job.Secrets)},
	}
	for name, folder := range job.Folders {
		if opt.LocalMounts[name], err = folder.open(job.Time); err != nil {
			return err
		}
	}

	statuses, failure := make(chan *client.SolveStatus), make(chan *StepError, 1)
	go func() { failure <- watch(statuses, job.Observer) }()
	var useErr error
	_, err = builder.Build(ctx, opt, "tcb", func(ctx context.Context, c gateway.Client) (*gateway.Result, error) {
		definition, err := job.State.Marshal(ctx, llb.Platform(ocispec.Platform{OS: "linux", Architecture: job.Arch}), llb.WithCaps(c.BuildOpts().LLBCaps))
		if err != nil {
			return nil, err
		}
		result, err := c.Solve(ctx, gateway.SolveRequest{Definition: definition.ToPB(), Evaluate: true})
		if err != nil {
			return nil, err
		}
		useErr = use(ctx, result)
		return result, useErr
	}, statuses)

	step := <-failure
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case useErr != nil:
		return useErr
	case step != nil:
		return step
	}
	if b.ping(ctx) != nil {
		return fmt.Errorf("%s went away; start it and run the same command, which resumes the build", b.name)
	}
	return fmt.Errorf("the builder failed: %w; run the same command again, which resumes the build, or see: tcb doctor", err)
}

// open serves the folder with fixed modes, owners and times, which would otherwise reach BuildKit's cache keys.
func (f Folder) open(at time.Time) (fsutil.FS, error) {
	files, err := fsutil.NewFS(f.Dir)
	if err != nil {
		return nil, err
	}
	return fsutil.NewFilterFS(files, &fsutil.FilterOpt{
		IncludePatterns: f.Only,
		Map: func(_ string, stat *fstypes.Stat) fsutil.MapResult {
			stat.Mode = uint32(os.FileMode(stat.Mode).Type() | 0o755)
			stat.Uid, stat.Gid, stat.Xattrs, stat.ModTime = 0, 0, nil, at.UnixNano()
			return fsutil.MapResultKeep
		},
	})
}
