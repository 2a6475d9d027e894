package store

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pault.ag/go/debian/deb"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// folder returns the folder from which a graph's input is sent to the builder, and unpacks the input there if necessary.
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

// addPackageVersions completes the sources that are Debian packages. A file's name lacks the epoch, so the version is read from the package.
func (s Store) addPackageVersions(sources []images.Source, files []toolchains.File) error {
	for _, file := range files {
		i := slices.IndexFunc(sources, func(source images.Source) bool { return source.SHA256 == file.SHA256 })
		if i < 0 || file.Suite == "" || path.Ext(file.Name) != ".deb" {
			continue
		}
		pkg, closePackage, err := deb.LoadFile(s.downloads().Path(file.SHA256))
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", file.Name, err)
		}
		sources[i].Version = pkg.Control.Version.String()
		sources[i].Distro, _, _ = strings.Cut(file.Suite, "-")
		_ = closePackage()
	}
	return nil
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
