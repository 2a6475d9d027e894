// Package config reads tcb.toml.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Name is the file's name.
	Name = "tcb.toml"
	// Format is the version of its layout. A file that states none has the first.
	Format = 1
	// MaxSize limits it, and an editor's files.
	MaxSize = 1 << 20
)

// File is a project's settings. Most keys have the name and the meaning of a flag.
type File struct {
	// Path is empty if there is no file.
	Path   string `toml:"-"`
	Format int
	Cache  string
	LLVM   *LLVM
	LLDB   *Build
	Server *Server `toml:"lldb-server"`
	Pass   Pass
	Device Device
}

// Build is what the tables of an LLVM and of an LLDB share.
type Build struct {
	Version        Version
	Packaged       bool
	Source, SHA256 string
	// Digest is the one image that a cache may supply.
	Digest string
}

// LLVM is the table llvm.
type LLVM struct {
	Build
	Debug                bool
	Prefix               string
	ABIChecks            string `toml:"abi-checks"`
	Targets, CMake, With []string
}

// Server is the table lldb-server.
type Server struct{ NDK string }

// Pass is the table pass.
type Pass struct {
	Source, Pass, Define, CXXFlag, Args, Break []string
	Input, Function, Debugger, In              string
}

// Device is the table device.
type Device struct {
	// Build is a line for the host's shell.
	Build                              string
	Push, Env, Program, Break, Symbols []string
	SourceMap                          []string `toml:"source-map"`
	Cwd, Stdin, Name, Package, Serial  string
	Wait                               bool
}

// Version is written with or without quotes.
type Version string

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Version) UnmarshalText(text []byte) error {
	*v = Version(text)
	return nil
}

// Find reads the file in the current folder or the nearest above it. With none it returns no settings.
func Find() (File, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return File{}, fmt.Errorf("cannot find the current folder: %w", err)
	}
	for ; ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, Name)
		if info, err := os.Lstat(path); err == nil && planted(dir, info) {
			return File{}, fmt.Errorf("%s is another user's, in a folder that all may write, and could name any toolchain or command; write your own with: touch %s", path, Name)
		} else if err == nil {
			return Read(path)
		}
		if dir == filepath.Dir(dir) {
			return File{}, nil
		}
	}
}

// planted reports whether a file is someone else's, in a folder such as /tmp.
func planted(dir string, file fs.FileInfo) bool {
	folder, err := os.Stat(dir)
	owner := int(file.Sys().(*syscall.Stat_t).Uid)
	return err == nil && folder.Mode()&fs.ModeSticky != 0 && folder.Mode()&0o002 != 0 && owner != 0 && owner != os.Getuid()
}

// ReadBytes reads a file of settings, up to MaxSize.
func ReadBytes(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for settings; check that it is the right file", path, MaxSize>>20)
	}
	return os.ReadFile(path)
}

// Read reads one file.
func Read(path string) (File, error) {
	text, err := ReadBytes(path)
	if err == nil {
		text, err = io.ReadAll(transform.NewReader(bytes.NewReader(text), unicode.BOMOverride(transform.Nop)))
	}
	if err != nil {
		return File{}, err
	}
	// A string of several lines would keep them.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	var tree map[string]any
	if err := toml.Unmarshal(text, &tree); err != nil {
		return File{}, explain(path, err)
	}
	if key := twice(tree); key != "" {
		return File{}, fmt.Errorf("%s has the key %s twice, in different letter case; keep one", path, key)
	}
	head := struct{ Format int }{Format}
	if err := toml.Unmarshal(text, &head); err != nil {
		return File{}, explain(path, err)
	}
	if head.Format != Format {
		return File{}, fmt.Errorf("%s has format %d and this tcb reads %d; upgrade tcb", path, head.Format, Format)
	}
	file := File{Path: path}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file); err != nil {
		return File{}, explain(path, err)
	}
	return file, nil
}

// twice finds a key that the decoder, which ignores case, would take for another.
func twice(table map[string]any) string {
	seen := map[string]bool{}
	for key, value := range table {
		if key = strings.ToLower(key); seen[key] {
			return key
		}
		seen[key] = true
		if inner, _ := value.(map[string]any); inner != nil {
			if found := twice(inner); found != "" {
				return key + "." + found
			}
		}
	}
	return ""
}

var wrongType = regexp.MustCompile(`^cannot (?:decode|store) .* (\[\]string|string|bool|int)$`)

var typeNames = map[string]string{"[]string": `a list of strings, as in ["a", "b"]`, "string": "a string in quotes", "bool": "true or false", "int": "a number"}

func explain(path string, err error) error {
	var unknown string
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		err, unknown = &strict.Errors[0], strings.Join(strict.Errors[0].Key(), ".")
	}
	placed, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", path, err)
	}
	cause := strings.TrimPrefix(placed.Error(), "toml: ")
	if match := wrongType.FindStringSubmatch(cause); unknown != "" {
		cause = "unknown key " + unknown + "; docs/project.md lists the keys"
	} else if match != nil {
		cause = "this key takes " + typeNames[match[1]]
	}
	line, _ := placed.Position()
	return fmt.Errorf("%s:%d: %s", path, line, cause)
}

// ForDevice reports whether the project has anything to do with Android.
func (f File) ForDevice() bool {
	return f.LLDB != nil || f.Server != nil || !reflect.ValueOf(f.Device).IsZero()
}

// Dir is the project's folder.
func (f File) Dir() string { return filepath.Dir(f.Path) }

// Local turns a path in the file into one that holds in any folder. It leaves an empty one empty.
func (f File) Local(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return home + "/" + rest
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return f.Dir() + "/" + path
}

// Locals applies Local to a list.
func (f File) Locals(paths []string) (locals []string) {
	for _, path := range paths {
		locals = append(locals, f.Local(path))
	}
	return locals
}
