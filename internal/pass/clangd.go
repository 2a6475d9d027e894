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
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/input"
)

// writeCommands gives the host's clangd the commands, with copies of the toolchain's headers. A failure is only noted.
func (j *Job) writeCommands(ctx context.Context, commands []compile.Command) {
	if len(commands) == 0 {
		return
	}
	dir := j.Session.Dir
	if j.Source.Kind != compile.Files {
		dir = j.Source.Paths[0]
	}
	onHost, err := j.commandsOnHost(ctx, commands)
	if err == nil {
		err = mergeCommands(filepath.Join(dir, input.DatabaseName), onHost)
	}
	if err != nil && ctx.Err() == nil {
		j.Session.Host.UI.Note("%s is left as it is: %v", input.DatabaseName, err)
	}
}

func (j *Job) commandsOnHost(ctx context.Context, commands []compile.Command) (onHost []compile.Command, err error) {
	const llvm = images.Prefix + "/include"
	system, err := j.Session.MirrorHeaders(ctx, llvm)
	if err != nil {
		return nil, err
	}
	generated, err := j.compiler.KeepGenerated()
	for _, c := range commands {
		c = c.OnHost(j.Session.HostPath(llvm), generated)
		for _, dir := range system {
			c.Arguments = append(c.Arguments, "-isystem", dir)
		}
		onHost = append(onHost, c)
	}
	return onHost, err
}

// mergeCommands replaces the entries that tcb wrote for the same files, or for files that are gone. It keeps the rest,
// which may have other fields, and adds none for a file that the user has an entry for.
func mergeCommands(path string, commands []compile.Command) error {
	if _, err := os.Readlink(path); err == nil {
		return errors.New("it is a link, and so belongs to another build")
	}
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
		var theirs compile.Command
		_ = json.Unmarshal(entry, &theirs)
		if !strings.HasPrefix(theirs.File, "/") {
			theirs.File = filepath.Join(theirs.Directory, theirs.File)
		}
		same := func(c compile.Command) bool { return c.File == theirs.File }
		_, gone := os.Stat(theirs.File)
		if !theirs.IsOwn() {
			commands = slices.DeleteFunc(commands, same)
		} else if gone != nil || slices.ContainsFunc(commands, same) {
			continue
		}
		all = append(all, entry)
	}
	for _, c := range commands {
		all = append(all, c)
	}
	text, err := json.MarshalIndent(all, "", "  ")
	if text = append(text, '\n'); err != nil || bytes.Equal(text, old) {
		return err
	}
	return ReplaceFile(path, text, 0o666)
}
