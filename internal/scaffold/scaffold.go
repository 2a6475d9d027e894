// Package scaffold writes a project's tcb.toml and its editor's launch entries. It never changes existing settings.
package scaffold

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

// writer writes a project's files.
type writer struct {
	ui  *ui.UI
	dir string
	// command starts tcb.
	command []string
}

func (w writer) path(name string) string { return filepath.Join(w.dir, name) }

//go:embed tcb.toml.tmpl
var configTemplate string

// writeConfig writes tcb.toml, unless the directory has one.
func (w writer) writeConfig() error {
	if _, err := os.Lstat(w.path(project.FileName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s := look(w.dir)
	var text bytes.Buffer
	layout := template.Must(template.New("").Funcs(template.FuncMap{"quote": quote, "list": list}).Parse(configTemplate))
	if err := layout.Execute(&text, s); err != nil {
		return err
	}
	if err := w.write(project.FileName, text.Bytes()); err != nil {
		return err
	}
	switch {
	case s.Android && s.Package+s.Program == "":
		w.ui.Note("found no program that was built for Android; fill in push and program in %s", project.FileName)
	case !s.Android && s.Source == nil:
		w.ui.Note("found no pass and no Android project here; fill in source and input in %s", project.FileName)
	case s.Source != nil && s.Input == "":
		w.ui.Note("found nothing to run the pass on; fill in input in %s", project.FileName)
	}
	return nil
}

// Pushes lists the program and its libraries as values for push.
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

// write replaces a file atomically, and keeps its mode and any link to it.
func (w writer) write(name string, content []byte) error {
	if old, err := os.ReadFile(w.path(name)); err == nil && bytes.Equal(old, content) {
		return nil
	}
	path, mode := w.path(name), fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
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
	fmt.Fprintln(w.ui.Out, name)
	return nil
}

// session is a kind of session that an editor can start.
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
