package session

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// OpenAnywhere is Open for a session that only reads the caller's files, and so also works on a remote engine.
// It mounts what it can of them; Provide supplies the rest.
func (h Host) OpenAnywhere(ctx context.Context, image images.Image, reads ...string) (*Session, error) {
	if h.Engine.Local() {
		if s, err := h.Open(ctx, image, slices.DeleteFunc(reads, hidesImage)...); !errors.Is(err, engine.ErrUnshared) {
			return s, err
		}
	}
	version, scriptDir, err := unpackScripts(ctx, h.Work)
	if err != nil {
		return nil, err
	}
	s := &Session{Image: image, cache: h.Work, cacheDir: h.Work.Path(workdir.Sessions, cacheName(image))}
	if s.Dir, err = RealPath("."); err != nil {
		return nil, err
	}
	files := map[string]string{}
	err = fs.WalkDir(os.DirFS(scriptDir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path.Join(Scripts, name)] = path.Join(scriptDir, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	spec := s.containerSpec(version, nil)
	spec.Mounts = []engine.Mount{{Source: fmt.Sprintf("tcb-%s-%d", cacheName(image), os.Getuid()), Target: Cache, Volume: true}}
	spec.Files = archive(files)
	return s, s.start(ctx, h.Engine, spec)
}

// Provide copies into the session, to their own paths, those of some files that it does not have mounted.
func (s *Session) Provide(ctx context.Context, paths []string) error {
	files := map[string]string{}
	for _, name := range paths {
		if !hidesImage(name) && !slices.ContainsFunc(s.mounts, func(m engine.Mount) bool { return within(name, m.Target) }) {
			files[name] = name
		}
	}
	if len(files) == 0 {
		return nil
	}
	return s.container.Copy(ctx, archive(files))
}

// archive streams a tar that has, at each path, the content of a local file.
func archive(files map[string]string) io.ReadCloser {
	read, write := io.Pipe()
	go func() {
		out := tar.NewWriter(write)
		for name, local := range files {
			if err := addFile(out, name, local); err != nil {
				write.CloseWithError(err)
				return
			}
		}
		write.CloseWithError(out.Close())
	}()
	return read
}

func addFile(out *tar.Writer, name, local string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name, "/"), Mode: 0o644, Size: info.Size(), ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(out, file)
	return err
}

// ReadImageFile copies a file out of an lldb-server image.
func (h Host) ReadImageFile(ctx context.Context, image images.Image, name string, to io.Writer) error {
	container, err := h.Engine.Start(ctx, engine.ContainerSpec{Image: image.ID, Holder: []string{images.Busybox, "cat", name}, Scratch: Scratch})
	if err != nil {
		return err
	}
	defer container.Close()
	return status(container.Wait(to, os.Stderr))
}
