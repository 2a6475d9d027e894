package scaffold

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/tcb-dev/tcb/internal/project"
)

//go:embed nvim.lua.tmpl
var neovimTemplate string

const (
	neovimFile = ".nvim/tcb.lua"
	// exrc is the file that Neovim runs in a project that the user trusts.
	exrc     = ".nvim.lua"
	loadLine = `dofile("` + neovimFile + `")`
)

func (w writer) writeNeovim(file project.File) error {
	commands := map[string]string{}
	for _, s := range sessions(file) {
		commands[s.name] = luaList(slices.Concat(w.command, s.args))
	}
	var text bytes.Buffer
	if err := template.Must(template.New("").Parse(neovimTemplate)).Execute(&text, commands); err != nil {
		return err
	}
	for _, f := range []struct{ path, content, sign, advice string }{
		{neovimFile, text.String(), "", ""},
		{exrc, loadLine + "\n", neovimFile, "add this line to it: " + loadLine},
	} {
		switch old, err := os.ReadFile(w.path(f.path)); {
		case errors.Is(err, fs.ErrNotExist):
			if err := w.write(f.path, []byte(f.content)); err != nil {
				return err
			}
		case err != nil:
			return err
		case !bytes.Contains(old, []byte(f.sign)):
			w.ui.Note("%s is left as it is; %s", f.path, f.advice)
		}
	}
	return nil
}

// luaList escapes single bytes, since Lua 5.1 has no Unicode escapes.
func luaList(words []string) string {
	var quoted []string
	for _, word := range words {
		var text strings.Builder
		for _, b := range []byte(word) {
			if b < ' ' || b == '"' || b == '\\' {
				fmt.Fprintf(&text, `\%03d`, b)
			} else {
				text.WriteByte(b)
			}
		}
		quoted = append(quoted, `"`+text.String()+`"`)
	}
	return "{ " + strings.Join(quoted, ", ") + " }"
}
