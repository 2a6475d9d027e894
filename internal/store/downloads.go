package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/source"
	"github.com/tcb-dev/tcb/internal/workdir"
	"github.com/tcb-dev/tcb/toolchains"
)

const parallelDownloads = 6

func (s Store) downloads() download.Cache {
	return download.Cache{Dir: s.Work.Path(workdir.Downloads)}
}

// fetcher returns a Fetcher into the download cache that mentions each of its long pauses once.
func (s Store) fetcher(progress func(bytes int)) *download.Fetcher {
	return &download.Fetcher{Cache: s.downloads(), Progress: progress, Waiting: func(message string) { s.Display.Note("%s", message) }}
}

// fetch puts files in the download cache. If no address has one of them, it still fetches the others, so the next run has less to do.
func (s Store) fetch(ctx context.Context, files []toolchains.File, local source.Supplier) error {
	if _, err := s.Work.Make(workdir.Downloads); err != nil {
		return err
	}
	step := s.Display.Start("download")
	defer step.Drop()
	mirrors := sync.OnceValue(func() toolchains.Mirrors { return mirrorsOfHost(ctx) })
	var done, bytes atomic.Int64
	fetcher := s.fetcher(func(n int) {
		step.Status(fmt.Sprintf("%d of %d files, %s", done.Load(), len(files), Size(bytes.Add(int64(n)))))
	})
	unavailable := make([]error, len(files))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	// The one large archive is last, and should start first.
	for i, file := range slices.Backward(files) {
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
			err := fetcher.Fetch(groupCtx, request(file, mirrors()))
			if errors.Is(err, download.ErrUnavailable) {
				unavailable[i] = fmt.Errorf("%w\n%s", err, advice(file))
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	unavailable = slices.DeleteFunc(unavailable, func(err error) bool { return err == nil })
	if n := len(unavailable); n > 1 {
		return fmt.Errorf("%d of %d files are missing; the others are kept. For example, %w", n, len(files), unavailable[n-1])
	} else if n == 1 {
		return unavailable[0]
	}
	if bytes.Load() > 0 {
		step.End()
	}
	return nil
}

func mirrorsOfHost(ctx context.Context) toolchains.Mirrors {
	return toolchains.Mirrors{ByArchive: download.DebianMirrors(ctx), Snapshot: download.DebianSnapshot(toolchains.DefaultSnapshot)}
}

// request lists the addresses to ask for a file.
func request(file toolchains.File, mirrors toolchains.Mirrors) download.Request {
	req := download.Request{Name: file.Name, SHA256: file.SHA256, URLs: file.URLs(mirrors)}
	release, inCatalogue := releaseOf(file)
	if file.URL == "" && len(req.URLs) > 0 {
		// The snapshot limits its rate, and blocks clients that ask too much.
		last := len(req.URLs) - 1
		if mirrors.Snapshot != "" {
			req.LastResort = req.URLs[last]
		}
		req.URLs = req.URLs[:last]
	}
	if (inCatalogue || isCatalogueNDK(file)) && file.URL != "" && !download.PublicHosts() {
		req.URLs = nil
	}
	if root := download.Root("TCB_LLVM_MIRROR"); root != "" && inCatalogue && file.URL != "" {
		// The mirror may have upstream's folder for each release, or all the files in one folder.
		req.URLs = append([]string{root + "/llvmorg-" + release.Version + "/" + path.Base(file.URL), root + "/" + path.Base(file.URL)}, req.URLs...)
	}
	return req
}

// releaseOf returns the release whose pinned source a file is.
func releaseOf(file toolchains.File) (toolchains.Release, bool) {
	for _, release := range toolchains.Releases {
		if pinned := release.Source(); pinned.SHA256 == file.SHA256 && pinned.URL == file.URL {
			return release, true
		}
	}
	return toolchains.Release{}, false
}

func isCatalogueNDK(file toolchains.File) bool {
	return slices.ContainsFunc(toolchains.NDKs, func(ndk toolchains.NDK) bool { return ndk.SHA256 == file.SHA256 })
}

// advice says what to do about a file that cannot be downloaded.
func advice(file toolchains.File) string {
	text := "Check the network and https_proxy"
	release, inCatalogue := releaseOf(file)
	switch {
	case file.Suite != "":
		text += ", or name a Debian mirror with TCB_DEBIAN_MIRROR"
	case inCatalogue:
		text += ", or name a mirror of LLVM's releases with TCB_LLVM_MIRROR"
	case isCatalogueNDK(file):
		text += ", or download the file yourself and give it with --ndk"
	default:
		return "Check the address, the checksum and https_proxy, or download the file yourself and give it with --source"
	}
	if inCatalogue {
		// The major version is in the key, so the image differs without --version.
		text += fmt.Sprintf("\nIf you have the file, these flags give the same image: --version %d --source %s", release.Major, file.Name)
	}
	if !download.PublicHosts() {
		text += "\ntcb's default hosts were not asked; to allow them, set TCB_PUBLIC_HOSTS=on and unset TCB_DEBIAN_SNAPSHOT"
	}
	return text
}
