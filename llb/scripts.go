package llb

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing/fstest"
)

//go:embed scripts
var embedded embed.FS

// scriptGroups holds each folder of scripts without its comments. The builder runs these copies and the key is made
// of them, so a comment changes neither an image nor its key.
var scriptGroups = sync.OnceValue(func() map[string]fstest.MapFS {
	groups := map[string]fstest.MapFS{}
	err := fs.WalkDir(embedded, "scripts", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := embedded.ReadFile(name)
		group, file, _ := strings.Cut(strings.TrimPrefix(name, "scripts/"), "/")
		if groups[group] == nil {
			groups[group] = fstest.MapFS{}
		}
		groups[group][file] = &fstest.MapFile{Data: []byte(withoutComments(name, string(content))), Mode: 0o644}
		return err
	})
	if err != nil {
		panic(err)
	}
	return groups
})

func scriptDigests(group string) map[string]string {
	digests := map[string]string{}
	for name, file := range scriptGroups()[group] {
		digests[name] = fmt.Sprintf("%x", sha256.Sum256(file.Data))
	}
	return digests
}

// commentLines match the empty lines too. Shell scripts and C files have comments on lines of their own only.
var commentLines = map[string]*regexp.Regexp{
	".sh": regexp.MustCompile(`(?m)^\s*(#.*)?\n`),
	".c":  regexp.MustCompile(`(?m)^\s*(//.*)?\n`),
}

func withoutComments(name, text string) string {
	if path.Ext(name) == ".py" {
		return pythonCode(text)
	}
	if lines := commentLines[path.Ext(name)]; lines != nil {
		return lines.ReplaceAllString(text, "")
	}
	return text
}

// pythonCode drops comments, docstrings and empty lines.
func pythonCode(text string) string {
	var code, line strings.Builder
	brackets := 0
	for text != "" {
		size := 1
		switch text[0] {
		case '#':
			comment, _, _ := strings.Cut(text, "\n")
			text = text[len(comment):]
			continue
		case '\n':
			if kept := strings.TrimRight(line.String(), " "); kept != "" {
				code.WriteString(kept + "\n")
			}
			line.Reset()
			text = text[1:]
			continue
		case '"', '\'':
			size = stringLength(text)
			if brackets == 0 && strings.HasPrefix(text, `"""`) && strings.TrimSpace(line.String()) == "" {
				text = text[size:]
				continue
			}
		case '(', '[', '{':
			brackets++
		case ')', ']', '}':
			brackets--
		}
		line.WriteString(text[:size])
		text = text[size:]
	}
	return code.String() + line.String()
}

// stringLength is the length of the Python string literal at the start of the text.
func stringLength(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.HasPrefix(text[i:], quote) {
			return i + len(quote)
		}
	}
	return len(text)
}
