package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"pault.ag/go/debian/deb"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/internal/source"
	"github.com/tcb-dev/tcb/internal/workdir"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

const parallelDownloads = 6

func (s Store) downloads() download.Cache {
	return download.Cache{Dir: s.Work.Path(workdir.Downloads)}
}

// fetch puts files in the download cache.
func (s Store) fetch(ctx context.Context, files []toolchains.File, local source.Supplier) error {
	if _, err := s.Work.Make(workdir.Downloads); err != nil {
		return err
	}
	step := s.Display.Start("download")
	defer step.Drop()
	mirrors := sync.OnceValue(func() toolchains.Mirrors {
		return toolchains.Mirrors{
			ByArchive: download.DebianMirrors(ctx),
			Snapshot:  cmp.Or(os.Getenv("TCB_DEBIAN_SNAPSHOT"), toolchains.DefaultSnapshot),
		}
	})
	var done, bytes atomic.Int64
	report := func(n int) {
		step.Status(fmt.Sprintf("%d of %d files, %s", done.Load(), len(files), Size(bytes.Add(int64(n)))))
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	// From the end, so that the one large archive starts first.
	for _, file := range slices.Backward(files) {
		group.Go(func() error {
			defer done.Add(1)
			switch {
			case groupCtx.Err() != nil:
				return groupCtx.Err()
			case s.downloads().Has(file.SHA256):
				return nil
			case file.Suite == "" && file.URL == "":
				return s.downloads().Add(groupCtx, file.SHA256, local)
			}
			err := s.downloads().Fetch(groupCtx, download.Request{Name: file.Name, SHA256: file.SHA256, URLs: file.URLs(mirrors())}, report)
			switch {
			case !errors.Is(err, download.ErrUnavailable):
				return err
			case file.Suite != "":
				return fmt.Errorf("%w\nCheck the network and http_proxy, or name a Debian mirror with TCB_DEBIAN_MIRROR", err)
			}
			return fmt.Errorf("%w\nCheck the address and the checksum, or download the file and give it with --source or --ndk", err)
		})
	}
	if err := group.Wait(); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if bytes.Load() > 0 {
		step.End()
	}
	return nil
}

// folder puts a graph's input on disk.
func (s Store) folder(ctx context.Context, name string, input llb.Input) (engine.Folder, error) {
	if input.Files != nil {
		folder := engine.Folder{Dir: s.downloads().Dir}
		for _, file := range input.Files {
			folder.Only = append(folder.Only, file.SHA256)
		}
		return folder, nil
	}
	dir, err := s.Work.Unpack(ctx, name, func(dir string) error {
		switch {
		case input.Busybox != nil:
			return extractBusybox(s.downloads().Path(input.Busybox.SHA256), dir)
		case input.NDK != nil:
			return ndk.Extract(s.downloads().Path(input.NDK.SHA256), dir)
		}
		return os.CopyFS(dir, input.Scripts)
	})
	return engine.Folder{Dir: dir}, err
}

func extractBusybox(pkg, dir string) error {
	archive, closeArchive, err := deb.LoadFile(pkg)
	if err != nil {
		return err
	}
	defer func() { _ = closeArchive() }()
	for {
		header, err := archive.Data.Next()
		if err != nil {
			return fmt.Errorf("no bin/busybox in %s: %w", pkg, err)
		}
		if path.Clean(header.Name) == "bin/busybox" {
			content, err := io.ReadAll(archive.Data)
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(dir, "busybox"), content, 0o755)
		}
	}
}
