package pass

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/internal/session"
)

// Build compiles a pass, copies its plugins to the host and returns their paths.
// output is a file, a folder, or empty for the current folder.
func Build(ctx context.Context, s *session.Session, source Source, output string) ([]string, error) {
	info, err := os.Stat(output)
	intoFolder := output == "" || err == nil && info.IsDir()
	if !intoFolder {
		if err := replaceable(output); err != nil {
			return nil, err
		}
	}
	a, err := prepare(ctx, s, request{Source: source}, nil)
	if err != nil {
		return nil, err
	}
	if !intoFolder && len(a.Plugins) > 1 {
		return nil, fmt.Errorf("the project makes %d libraries, so -o must name a folder that exists", len(a.Plugins))
	}
	var paths []string
	for _, built := range a.Plugins {
		path := output
		if intoFolder {
			path = filepath.Join(output, filepath.Base(built.Path))
		}
		if err := copyOut(s, built.Path, path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	writeCommands(ctx, s, source, a.Commands)
	return paths, nil
}

// replaceable refuses to overwrite anything but an earlier binary.
func replaceable(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	magic := make([]byte, 4)
	if n, _ := file.Read(magic); n > 0 && string(magic) != "\x7fELF" {
		return fmt.Errorf("%s exists and is not a plugin, so it is not overwritten; give another name with -o", path)
	}
	return nil
}

func copyOut(s *session.Session, from, to string) error {
	if err := replaceable(to); err != nil {
		return err
	}
	path, _ := s.Mounts.OnHost(from)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err == nil {
		err = atomicwriter.WriteFile(to, content, 0o755)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", to, err)
	}
	return nil
}
