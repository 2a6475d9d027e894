package pass

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/pass/compile"
)

// Build compiles the source, copies its libraries to the host and returns their paths. output is a file or a directory.
func (j *Job) Build(ctx context.Context, output string) (paths []string, err error) {
	u := j.Session.Host.UI
	info, err := os.Stat(output)
	intoDir := err == nil && info.IsDir() || strings.HasSuffix(output, "/")
	if !intoDir {
		if err := j.replaceable(output, true); err != nil {
			return nil, err
		}
	}
	built, _, err := j.Compile(ctx, u, nil)
	if err != nil {
		return nil, err
	}
	if !intoDir && len(built.Libraries) > 1 {
		return nil, fmt.Errorf("the project makes %d libraries, so -o must name a directory, as in -o lib/", len(built.Libraries))
	}
	if err := (Catalogue{Clash: built.Clash}).clash(); err != nil {
		u.Note("%v", err)
	}
	for _, library := range built.Libraries {
		path := output
		if intoDir {
			path = filepath.Join(output, library.Name)
		}
		if err := j.replaceable(path, !intoDir); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	for i, library := range built.Libraries {
		content, err := j.View().ReadFile(library.Path, nil)
		if err == nil && intoDir {
			err = os.MkdirAll(filepath.Dir(paths[i]), 0o777)
		}
		if err == nil {
			err = ReplaceFile(paths[i], content, 0o777)
		}
		if err != nil {
			return paths[:i], fmt.Errorf("cannot write %s: %w", paths[i], err)
		}
	}
	j.writeCommands(ctx, built.Commands)
	return paths, nil
}

// replaceable refuses to overwrite anything but a library that tcb built, or a plugin that the user named as the output.
func (j *Job) replaceable(path string, named bool) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	shown := compile.Nearby(j.Session.Dir, path)
	plugin, err := abi.ReadPlugin(abi.Host{}, path)
	info, _ := os.Stat(path)
	switch {
	case err != nil || !plugin.BuiltByTCB() && !plugin.UsesLLVM():
		return fmt.Errorf("%s exists and is not a plugin, so it is not overwritten; give another name with -o", shown)
	case info.Mode()&0o200 == 0:
		return fmt.Errorf("%s is read-only, so it is not overwritten; give another name with -o", shown)
	case !plugin.BuiltByTCB() && !named:
		return fmt.Errorf("%s is a plugin that tcb did not build, so it is not overwritten; remove it, or name the output with -o", shown)
	}
	return nil
}

// umask is read before any file is made, since reading it means setting it.
var umask = func() fs.FileMode {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}()

// ReplaceFile writes a file at once. One that exists keeps its mode, and the links that lead to it.
func ReplaceFile(path string, content []byte, mode fs.FileMode) error {
	mode &^= umask
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	return atomicwriter.WriteFile(path, content, mode)
}

// Index compiles the source, and only writes its compile_commands.json.
func (j *Job) Index(ctx context.Context) error {
	built, _, err := j.Compile(ctx, j.Session.Host.UI, nil)
	if err == nil {
		j.writeCommands(ctx, built.Commands)
	}
	return err
}

// Check judges a built plugin against the session's opt, or its clang for one of clang's. loaded are loaded before it.
func (j *Job) Check(ctx context.Context, plugin *abi.Plugin, loaded []*abi.Plugin) (abi.Verdict, error) {
	program := images.Opt
	if plugin.UsesClang() && j.facts().Has("clang") {
		program = images.Clang
	}
	return abi.Check(j.Session.Files(ctx), program, j.facts().Major(), plugin, loaded...)
}
