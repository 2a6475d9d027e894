package pass

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/internal/session"
)

// compileCommand is an entry of compile_commands.json. Other tools' entries have other fields, which are kept.
type compileCommand map[string]any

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
	dir := s.Dir
	if source.Kind != Files {
		dir = source.Paths[0]
	}
	if err := mergeCommands(filepath.Join(dir, "compile_commands.json"), a.Commands); err != nil {
		note("compile_commands.json is left as it is: %v", err)
	}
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
	file, err := s.OpenFile(from)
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

// mergeCommands replaces the entries for the files that were compiled, and keeps the rest.
func mergeCommands(path string, commands []compileCommand) error {
	var all []compileCommand
	old, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(old, []byte("\ufeff")), &all)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	all = slices.DeleteFunc(all, func(old compileCommand) bool {
		return slices.ContainsFunc(commands, func(c compileCommand) bool { return c.file() == old.file() })
	})
	text, err := json.MarshalIndent(append(all, commands...), "", "  ")
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, append(text, '\n'), 0o644)
}

func (c compileCommand) file() string {
	file, _ := c["file"].(string)
	if dir, ok := c["directory"].(string); ok && !filepath.IsAbs(file) {
		return filepath.Join(dir, file)
	}
	return file
}
