package project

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

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// FileName is the name of a project's settings file.
	FileName = "tcb.toml"
	// Format is the version of the file's layout. A file with no format key has version 1.
	Format = 1
	// MaxSize limits the size of tcb.toml and of an editor's settings files.
	MaxSize = 1 << 20
)

// File is the content of tcb.toml. Most keys have the name and the meaning of a flag.
type File struct {
	// Path is empty if there is no file.
	Path   string `toml:"-"`
	Format int
	Cache  string
	Env    []string
	Mount  []string
	LLVM   *LLVM
	LLDB   *Build
	Server *Server `toml:"lldb-server"`
	Pass   Pass
	Device Device
}

// Build holds the keys that [llvm] and [lldb] share.
type Build struct {
	Version        Version
	Packaged       bool
	Source, SHA256 string
	// Digest pins the image that a cache may supply.
	Digest string
}

// LLVM is the [llvm] table.
type LLVM struct {
	Build
	Debug                     bool
	Prefix                    string
	ABIChecks                 string `toml:"abi-checks"`
	Targets, CMake, With, Apt []string
}

// Server is the [lldb-server] table.
type Server struct{ NDK string }

// Device is the [device] table.
type Device struct {
	// Build is a command line for the host's shell.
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

// ReadBytes reads a settings file of at most MaxSize bytes.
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

// readFile parses a tcb.toml.
func readFile(path string) (File, error) {
	text, err := ReadBytes(path)
	if err == nil {
		text, err = io.ReadAll(transform.NewReader(bytes.NewReader(text), unicode.BOMOverride(transform.Nop)))
	}
	if err != nil {
		return File{}, err
	}
	// A multi-line string would otherwise keep its carriage returns.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	var tree map[string]any
	if err := toml.Unmarshal(text, &tree); err != nil {
		return File{}, explain(path, err)
	}
	if key := duplicateKey(tree); key != "" {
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

// duplicateKey finds two keys that differ only in case, which the decoder would take for the same key.
func duplicateKey(table map[string]any) string {
	seen := map[string]bool{}
	for key, value := range table {
		key = strings.ToLower(key)
		if seen[key] {
			return key
		}
		seen[key] = true
		if inner, _ := value.(map[string]any); inner != nil {
			if found := duplicateKey(inner); found != "" {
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

// ForDevice reports whether the file has any Android settings.
func (f File) ForDevice() bool {
	return f.LLDB != nil || f.Server != nil || !reflect.ValueOf(f.Device).IsZero()
}

// Dir is the directory that holds the file.
func (f File) Dir() string { return filepath.Dir(f.Path) }

// Abs makes a path that is written in the file absolute. An empty path stays empty.
func (f File) Abs(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return home + "/" + rest
		}
	}
	return join(f.Dir(), path)
}

// AbsAll applies Abs to a list.
func (f File) AbsAll(paths []string) (all []string) {
	for _, path := range paths {
		all = append(all, f.Abs(path))
	}
	return all
}
