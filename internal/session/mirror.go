package session

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/internal/workdir"
)

// HostPath is where the host has a path of the session. For one in the image, Mirror must put it there.
func (s *Session) HostPath(path string) string {
	path = filepath.Clean(path)
	if onHost, ok := s.Mounts.OnHost(path); ok && Within(path, Work) {
		return onHost
	}
	if InImage(path) {
		return s.Host.Work.Path(workdir.Sources, s.Image.ShortID(), path)
	}
	return path
}

// OwnPath undoes HostPath. It also takes another image's mirror, where an editor may have kept a breakpoint.
func (s *Session) OwnPath(path string) (string, bool) {
	if work, ok := s.Mounts.OnHost(Work); ok && Within(path, work) {
		return Work + path[len(work):], true
	}
	inside, ok := strings.CutPrefix(path, s.Host.Work.Path(workdir.Sources)+"/")
	_, inside, _ = strings.Cut(inside, "/")
	return "/" + inside, ok
}

// Mirror copies files and folders of the image to their host paths, read-only. It passes over those that the image lacks.
func (s *Session) Mirror(ctx context.Context, paths ...string) error {
	draft, release, err := s.Host.Work.Draft(ctx, workdir.Sources, s.Image.ShortID())
	if err != nil {
		return err
	}
	defer release()
	read, write := io.Pipe()
	defer read.Close()
	go func() {
		command := []string{"tar", "--create", "--dereference", "--hard-dereference", "--ignore-failed-read", "--null", "--files-from=-"}
		write.CloseWithError(s.Run(ctx, command, strings.NewReader(strings.Join(paths, "\x00")), write, io.Discard))
	}()
	for files := tar.NewReader(read); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeReg && filepath.IsLocal(header.Name) {
			if err := keep(filepath.Join(filepath.Dir(draft), header.Name), draft, files); err != nil {
				return err
			}
		}
	}
}

func keep(path, draftPath string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, content)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// endOfList follows the directories that clang searches, and shows that tcb's record of them is whole.
const endOfList = "End of search list"

// MirrorHeaders mirrors some folders once, with those in which the session's compiler finds the system's headers. It returns the host paths of the latter.
func (s *Session) MirrorHeaders(ctx context.Context, folders ...string) ([]string, error) {
	record := s.Host.Work.Path(workdir.Sources, s.Image.ShortID(), "system-headers")
	text, err := os.ReadFile(record)
	if err != nil || !bytes.HasSuffix(text, []byte(endOfList)) {
		defer s.Host.UI.Wait("copy the toolchain's headers for clangd")()
		var said strings.Builder
		// The editor's clang has built-in headers of its own.
		if err := s.Run(ctx, []string{"clang++-16", "-nobuiltininc", "-v", "-E", "-x", "c++", "/dev/null"}, nil, io.Discard, &said); err != nil {
			return nil, err
		}
		_, list, _ := strings.Cut(said.String(), "<...> search starts here:")
		list, _, _ = strings.Cut(list, endOfList)
		for _, folder := range strings.Fields(list) {
			folders = append(folders, filepath.Clean(folder))
		}
		if text, err = []byte(list+endOfList), s.Mirror(ctx, outermost(folders)...); err == nil {
			err = atomicwriter.WriteFile(record, text, 0o644)
		}
	}
	system := strings.Fields(strings.TrimSuffix(string(text), endOfList))
	for i, folder := range system {
		system[i] = s.HostPath(folder)
	}
	return system, err
}

func outermost(folders []string) (outer []string) {
	slices.Sort(folders)
	for _, folder := range folders {
		if len(outer) == 0 || !Within(folder, outer[len(outer)-1]) {
			outer = append(outer, folder)
		}
	}
	return outer
}
