package scaffold

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/tcb-dev/tcb/internal/project"
)

// addition holds entries to add to a list in one of VS Code's files.
type addition struct {
	path, list string
	// identity is the key that names an entry, or empty if the entries are strings.
	identity string
	// version is what a new file states.
	version string
	entries []any
}

var firstIndent = regexp.MustCompile(`(?m)^([ \t]+)"`)

// apply returns the content of the file with the missing entries added. It only inserts text, so comments and formatting are kept.
func (a addition) apply(dir string) ([]byte, error) {
	saved, err := project.ReadBytes(filepath.Join(dir, a.path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text := bytes.TrimPrefix(saved, []byte("\ufeff"))
	d := document{text: slices.Clone(text), indent: "    ", newline: "\n"}
	if match := firstIndent.FindSubmatch(text); match != nil {
		d.indent = string(match[1])
	}
	if bytes.Contains(text, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	// VS Code takes a file of comments alone as empty.
	if _, err := parse(append(slices.Clone(text), "\n{}"...)); err == nil {
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			d.text = append(d.text, d.newline...)
		}
		d.text = append(d.text, "{}"+d.newline...)
		if a.version != "" {
			root, _ := parse(d.text)
			d.insert(root, 1, `"version": `+quote(a.version))
		}
	}
	for _, entry := range a.entries {
		if err := d.add(a, entry); err != nil {
			return nil, fmt.Errorf("%s is left as it is, since it cannot be read: %s; correct it, and run tcb init again", a.path, strings.TrimPrefix(err.Error(), "hujson: "))
		}
	}
	return slices.Concat(saved[:len(saved)-len(text)], d.text), nil
}

type document struct {
	text            []byte
	indent, newline string
}

// parse also accepts a comment on a last line with no newline.
func parse(text []byte) (*hujson.Value, error) {
	// The parser recurses for each of these.
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > 100_000 {
		return nil, errors.New("it has more than 100,000 brackets")
	}
	root, err := hujson.Parse(append(slices.Clone(text), '\n'))
	return &root, err
}

func (d *document) add(a addition, entry any) error {
	root, err := parse(d.text)
	if err != nil {
		return err
	}
	if root.Value.Kind() != '{' {
		return errors.New("it is not an object")
	}
	found := member(root, a.list)
	if found == nil {
		d.insert(root, 1, quote(a.list)+": []")
		return d.add(a, entry)
	}
	existing, ok := found.Value.(*hujson.Array)
	if !ok {
		return fmt.Errorf("%s is not a list", a.list)
	}
	text := encode(entry, d.indent)
	wanted, err := parse([]byte(text))
	if err == nil && !slices.ContainsFunc(existing.Elements, func(old hujson.Value) bool { return strings.EqualFold(a.name(&old), a.name(wanted)) }) {
		d.insert(found, 2, text)
	}
	return err
}

func (a addition) name(entry *hujson.Value) (name string) {
	if a.identity != "" {
		entry = member(entry, a.identity)
	}
	if entry != nil {
		if literal, ok := entry.Value.(hujson.Literal); ok {
			_ = json.Unmarshal(literal, &name)
		}
	}
	return name
}

// member returns the last member with a name, since that is the one VS Code uses.
func member(value *hujson.Value, name string) (found *hujson.Value) {
	if object, ok := value.Value.(*hujson.Object); ok {
		for i, m := range object.Members {
			if m.Name.Value.(hujson.Literal).String() == name {
				found = &object.Members[i].Value
			}
		}
	}
	return found
}

// insert puts an item at the end of a list or an object, after any comments there.
func (d *document) insert(into *hujson.Value, depth int, item string) {
	var last *hujson.Value
	switch value := into.Value.(type) {
	case *hujson.Array:
		if n := len(value.Elements); n > 0 {
			last = &value.Elements[n-1]
		}
	case *hujson.Object:
		if n := len(value.Members); n > 0 {
			last = &value.Members[n-1].Value
		}
	}
	margin := d.newline + strings.Repeat(d.indent, depth)
	text := margin + strings.ReplaceAll(item, "\n", margin)
	// The parser gives the last item what follows it only if a comma does.
	trailingComma := last != nil && last.AfterExtra != nil
	if trailingComma {
		text += ","
	}
	// Before the line of the closing bracket, or else on lines of its own.
	before := bytes.TrimRight(d.text[:into.EndOffset-1], " \t")
	at := len(before) - len(d.newline)
	if !bytes.HasSuffix(before, []byte(d.newline)) {
		at, text = len(before), text+d.newline+strings.Repeat(d.indent, depth-1)
	}
	d.text = slices.Insert(d.text, at, []byte(text)...)
	if last != nil && !trailingComma {
		d.text = slices.Insert(d.text, last.EndOffset, ',')
	}
}
