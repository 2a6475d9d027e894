package store

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"pault.ag/go/debian/deb"

	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/llb"
)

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
