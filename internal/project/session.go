package project

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// SessionFlags are the flags that every session takes.
type SessionFlags struct {
	Toolchain, Cache string
	Env, Mount       []string
}

// Session is the part of a request that every session has.
type Session struct {
	Toolchain Toolchain
	// Root and Dir are the project's.
	Root, Dir string
	// Env holds NAME=VALUE pairs, each name once.
	Env []string
	// Reads and Writes are the real paths that --mount and tcb.toml make visible, read-only and writable.
	Reads, Writes []string
}

// Session resolves the flags that every session takes. It notes on the display any setting that has no effect.
func (p *Project) Session(flags SessionFlags, display *ui.Display) (s Session, err error) {
	s.Root, s.Dir = p.Root, p.Dir
	s.Toolchain, err = p.toolchain(toolchains.LLVM, cmp.Or(flags.Toolchain, os.Getenv("TCB_TOOLCHAIN")), flags.Cache)
	if err != nil {
		return s, err
	}
	file, err := p.File()
	if err != nil {
		// Flags or variables have named both the toolchain and the cache, so the session can do without the file.
		display.Note("not using env and mount from %s: %v", FileName, err)
	}
	s.Env, err = file.environment(file.Env, flags.Env, display)
	if err != nil {
		return s, err
	}
	s.Reads, s.Writes, err = p.mounts(file, flags.Mount)
	return s, err
}

// Spec describes a session with these settings. The caller adds its own scripts and files.
func (s Session) Spec(image images.Image) session.Spec {
	return session.Spec{Image: image, Root: s.Root, Dir: s.Dir, Env: slices.Clone(s.Env), Reads: slices.Clone(s.Reads), Writes: slices.Clone(s.Writes)}
}

// Host opens sessions on a store's engine.
func Host(s store.Store, u *ui.UI) session.Host {
	return session.Host{Engine: s.Engine, Work: s.Work, UI: u}
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// environment merges a list of the file with the values of --env. A later variable replaces an earlier one of the same name.
func (f File) environment(listed, flags []string, display *ui.Display) (env []string, err error) {
	for _, text := range listed {
		name, _, hasValue := strings.Cut(text, "=")
		switch {
		case !variableName.MatchString(name):
			return nil, Usage("%s: env takes NAME=VALUE, not %q", f.Path, text)
		case !hasValue:
			return nil, Usage("%s: env takes NAME=VALUE, since a project's file may not read your variables; give %s a value there, or remove it and pass yours on the command line with: --env %[2]s", f.Path, name)
		}
		env = append(without(env, name), text)
	}
	for _, text := range flags {
		name, value, hasValue := strings.Cut(text, "=")
		if !variableName.MatchString(name) {
			return nil, Usage("--env takes NAME=VALUE or NAME, not %q", text)
		}
		if !hasValue {
			value, hasValue = os.LookupEnv(name)
		}
		env = without(env, name)
		if hasValue {
			env = append(env, name+"="+value)
		} else {
			display.Note("--env %s: the variable is not set here, so it is not passed on", name)
		}
	}
	return env, nil
}

func without(env []string, name string) []string {
	return slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
}

type mount struct {
	path     string
	writable bool
}

// mounts adds the values of --mount to the file's list. A later mount replaces an earlier one of the same path.
func (p *Project) mounts(file File, flags []string) (reads, writes []string, err error) {
	var all []mount
	for _, text := range file.Mount {
		m, err := parseMount(text, file.Abs)
		if err == nil {
			err = m.checkListed(p.Root, text)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		all = append(all, m)
	}
	for _, text := range flags {
		m, err := parseMount(text, p.Abs)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, m)
	}
	for i, m := range all {
		switch {
		case slices.ContainsFunc(all[i+1:], func(later mount) bool { return later.path == m.path }):
		case m.writable:
			writes = append(writes, m.path)
		default:
			reads = append(reads, m.path)
		}
	}
	return reads, writes, nil
}

// parseMount reads PATH, PATH:ro or PATH:rw.
func parseMount(text string, abs func(string) string) (m mount, err error) {
	name, writable := strings.CutSuffix(text, ":rw")
	if !writable {
		name = strings.TrimSuffix(name, ":ro")
	}
	if name == "" {
		return m, Usage("a mount is PATH or PATH:rw, not %q", text)
	}
	path, err := filepath.EvalSymlinks(abs(name))
	if err != nil && strings.Contains(name, ":") {
		return m, Usage("a mount is PATH or PATH:rw, not %q; a session sees each file at the same path as the host", text)
	} else if err != nil {
		return m, fmt.Errorf("cannot mount %s: %w", name, err)
	}
	return mount{path, writable}, nil
}

// checkListed refuses a mount in tcb.toml with which a cloned project could change the host outside its own files, or read the user's secrets.
func (m mount) checkListed(root, text string) error {
	var reason string
	switch inside := session.Within(m.path, root); {
	case m.writable && !inside:
		reason = "is outside the project, and tcb.toml can use :rw only inside " + root
	case m.writable && slices.Contains(strings.Split(strings.ToLower(strings.TrimPrefix(m.path, root)), "/"), ".git"):
		reason = "belongs to git, and tcb.toml cannot make it writable"
	case inside:
		return nil
	case holdsHome(m.path):
		reason = "holds your whole home directory, which tcb.toml cannot mount"
	case hiddenInHome(m.path):
		reason = "is hidden in your home directory, where keys and tokens are kept, so tcb.toml cannot mount it"
	default:
		socket := findSocket(m.path)
		if socket == "" {
			return nil
		}
		reason = "gives access to " + socket + ", and tcb.toml cannot mount a socket or a named pipe"
	}
	return Usage("mount %q: %s %s; to allow it, remove it from the file and use --mount on the command line", text, m.path, reason)
}

func hiddenInHome(path string) bool {
	home, err := filepath.EvalSymlinks(os.Getenv("HOME"))
	return err == nil && strings.HasPrefix(path, home+"/.")
}

// findSocket returns a socket or named pipe under a path, if there is one. Those accept writes even on a read-only mount.
func findSocket(root string) (found string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 {
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found
}
