package session

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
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
func (h Host) OpenAnywhere(ctx context.Context, spec Spec) (*Session, error) {
	if h.Engine.Local() {
		spec.Reads = slices.DeleteFunc(slices.Clone(spec.Reads), InImage)
		if s, err := h.open(ctx, spec, true); !errors.Is(err, engine.ErrUnshared) {
			return s, err
		}
	}
	scripts, err := h.UnpackScripts(ctx, spec.Scripts...)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for name := range workdir.SealOf(scripts) {
		files[path.Join(Scripts, name)] = path.Join(scripts, name)
	}
	s := &Session{Spec: spec, Host: h, takesFiles: true}
	container := s.containerSpec(nil)
	container.Mounts = []engine.Mount{{Source: fmt.Sprintf("tcb-%s-%d", spec.Image.ShortID(), os.Getuid()), Target: Home, Volume: true}}
	container.Files = archive(files)
	if err := s.start(ctx, container); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// checkNothingWritten fails if a session whose root is writable has new files there, since they would end with it.
func (s *Session) checkNothingWritten() error {
	const find = `find / -xdev \( -path /usr -o -path /opt/llvm -o -path /etc -o -path /tcb -o -path /var/lib \) -prune -o -type f -size +0 -newer "$0" -print0`
	out, _ := s.Output(context.Background(), "sh", "-c", find, "/usr/bin/find")
	for name := range strings.SplitSeq(out, "\x00") {
		_, mounted := s.Mounts.Find(name)
		if _, provided := s.provided.Load(name); path.IsAbs(name) && !provided && !mounted {
			return fmt.Errorf("the session wrote %s, which is not on this machine, so the file is lost; write to the current folder or one given with --mount PATH:rw, on a local engine", name)
		}
	}
	return nil
}

// Provide copies files that a session from OpenAnywhere has not mounted to their own paths in it.
func (s *Session) Provide(ctx context.Context, paths []string) error {
	files := map[string]string{}
	for _, name := range paths {
		if _, mounted := s.user.Find(name); mounted || InImage(name) {
			continue
		}
		s.provided.Store(name, true)
		if staged, ok := s.Mounts.OnHost(name); !ok {
			files[name] = name
		} else if err := copyFile(name, staged, os.O_TRUNC); err != nil {
			return err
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
	return status(container.Wait(to, h.UI.Err))
}
