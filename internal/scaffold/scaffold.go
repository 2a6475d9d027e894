// Package scaffold writes a project's tcb.toml and its editor's entries, in the current folder. It keeps what is there.
package scaffold

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/internal/project"
)

// Project is the one in the current folder.
type Project struct {
	// Command starts tcb.
	Command []string
	// Wrote is told of each file that changes.
	Wrote func(path string)
	Note  func(format string, args ...any)
}

// Editors maps each editor's name to the function that sets it up.
var Editors = map[string]func(Project, project.File) error{"vscode": Project.writeVSCode, "nvim": Project.writeNeovim}

//go:embed tcb.toml.tmpl
var configTemplate string

// WriteConfig writes tcb.toml, unless the folder has one.
func (p Project) WriteConfig() error {
	if _, err := os.Lstat(project.FileName); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s := look()
	var text bytes.Buffer
	layout := template.Must(template.New("").Funcs(template.FuncMap{"quote": quote, "list": list}).Parse(configTemplate))
	if err := layout.Execute(&text, s); err != nil {
		return err
	}
	if err := p.write(project.FileName, text.Bytes()); err != nil {
		return err
	}
	switch {
	case s.Android && s.Package+s.Program == "":
		p.Note("found no program that was built for Android; fill in push and program in %s", project.FileName)
	case !s.Android && s.Source == nil:
		p.Note("found no pass and no Android project here; fill in source and input in %s", project.FileName)
	case s.Source != nil && s.Input == "":
		p.Note("found nothing to run the pass on; fill in input in %s", project.FileName)
	}
	return nil
}

// Pushes sends the program and its libraries.
func (s survey) Pushes() (pushes []string) {
	for _, path := range append([]string{s.Program}, s.Libraries...) {
		pushes = append(pushes, path+":/data/local/tmp/")
	}
	return pushes
}

// Command starts the program on the device.
func (s survey) Command() []string { return []string{"./" + filepath.Base(s.Program)} }

// quote writes a string for JSON or TOML.
func quote(text string) string { return strings.ReplaceAll(encode(text, ""), "\x7f", `\u007f`) }

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func encode(value any, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// write replaces a file at once, and keeps its mode and any link to it.
func (p Project) write(name string, content []byte) error {
	if old, err := os.ReadFile(name); err == nil && bytes.Equal(old, content) {
		return nil
	}
	path, mode := name, fs.FileMode(0o644)
	if info, err := os.Stat(name); err == nil {
		if path, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := atomicwriter.WriteFile(path, content, mode); err != nil {
		return err
	}
	p.Wrote(name)
	return nil
}

// session is a kind that an editor can start.
type session struct {
	name string
	args []string
}

var (
	passSession   = session{"tcb: pass", []string{"dap", "pass"}}
	deviceSession = session{"tcb: device", []string{"dap", "device", "--build"}}
)

func sessions(file project.File) (all []session) {
	if !file.ForDevice() || len(file.Pass.Source) > 0 {
		all = append(all, passSession)
	}
	if file.ForDevice() {
		all = append(all, deviceSession)
	}
	return all
}
