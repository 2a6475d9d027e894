package pass

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
)

// compileCommand is an entry of compile_commands.json.
type compileCommand struct {
	Directory string   `json:"directory"`
	File      string   `json:"file"`
	Arguments []string `json:"arguments"`
}

// Index compiles a pass, and only writes its compile_commands.json.
func Index(ctx context.Context, s *session.Session, source Source) error {
	a, err := prepare(ctx, s, request{Source: source}, nil)
	if err == nil {
		writeCommands(ctx, s, source, a.Commands)
	}
	return err
}

// writeCommands gives the host's clangd the commands, with copies of the toolchain's headers. A failure is only noted.
func writeCommands(ctx context.Context, s *session.Session, source Source, commands []compileCommand) {
	if len(commands) == 0 {
		return
	}
	dir := s.Dir
	if source.Kind != Files {
		dir = source.Paths[0]
	}
	const llvm = images.Prefix + "/include"
	system, err := s.MirrorHeaders(ctx, llvm)
	if err == nil {
		includes := []string{"-I" + s.HostPath(llvm)}
		for _, folder := range system {
			includes = append(includes, "-isystem", folder)
		}
		for i, c := range commands {
			commands[i].Directory, commands[i].Arguments = s.HostPath(c.Directory), slices.Insert(c.Arguments, min(1, len(c.Arguments)), includes...)
		}
		err = mergeCommands(filepath.Join(dir, "compile_commands.json"), commands)
	}
	if err != nil && ctx.Err() == nil {
		s.Host.UI.Note("compile_commands.json is left as it is: %v", err)
	}
}

// mergeCommands replaces the entries for the files that were compiled. It keeps the rest, which may have other fields.
func mergeCommands(path string, commands []compileCommand) error {
	var entries []json.RawMessage
	old, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(old, []byte("\ufeff")), &entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var all []any
	for _, entry := range entries {
		var theirs compileCommand
		if json.Unmarshal(entry, &theirs) != nil || !slices.ContainsFunc(commands, func(c compileCommand) bool { return c.path() == theirs.path() }) {
			all = append(all, entry)
		}
	}
	for _, c := range commands {
		all = append(all, c)
	}
	text, err := json.MarshalIndent(all, "", "  ")
	if text = append(text, '\n'); err != nil || bytes.Equal(text, old) {
		return err
	}
	return atomicwriter.WriteFile(path, text, 0o644)
}

func (c compileCommand) path() string {
	if filepath.IsAbs(c.File) {
		return c.File
	}
	return filepath.Join(c.Directory, c.File)
}
