package compile

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"
)

// preamble is the run of toolchain headers that a source file includes before anything else. To read those first from a
// precompiled header changes nothing, since each is guarded against being read again.
type preamble struct {
	lines []string
	// guards are the macros that the project's own headers define on the way there.
	guards []string
	// dirs hold the files that have the lines. A quoted include is looked for there first.
	dirs []string
}

var (
	blank     = regexp.MustCompile(`^(?s:\s+|//(?:\\\r?\n|[^\n])*|/\*.*?\*/)*`)
	include   = regexp.MustCompile(`^#[ \t]*include[ \t]*(<[^>\n]+>|"[^"\n]+")`)
	debugType = regexp.MustCompile(`^#[ \t]*define[ \t]+DEBUG_TYPE[ \t]+"[^"\\\n]*"[ \t]*\r?\n`)
	guard     = regexp.MustCompile(`^(?:#[ \t]*pragma[ \t]+once\b|#[ \t]*ifndef[ \t]+(\w+)\s+#[ \t]*define[ \t]+(\w+)[ \t]*\r?\n)`)

	llvmHeader   = regexp.MustCompile(`^(llvm|llvm-c|clang)/[\w/-]+\.h$`)
	systemHeader = regexp.MustCompile(`^([a-z_]+|(sys/)?[a-z]+\.h)$`)
)

// maxDepth is how many of the project's headers are entered in search of the first includes.
const maxDepth = 4

// findPreamble reads a source's first lines. It follows the first include of a project's header, and ends with what that starts with.
func findPreamble(source string, includeDirs []string, read func(path string) ([]byte, error)) (p preamble) {
	text, _ := read(source)
	for depth := 0; text != nil && depth <= maxDepth; depth++ {
		p.dirs = append(p.dirs, filepath.Dir(source))
		header := p.scan(bytes.TrimPrefix(text, []byte("\ufeff")), depth > 0)
		text = nil
		for _, dir := range append([]string{filepath.Dir(source)}, includeDirs...) {
			if header != "" && text == nil {
				source = dir + "/" + header
				text, _ = read(source)
			}
		}
	}
	return p
}

// scan adds a file's leading includes, and returns the project's header that follows them, if one does.
func (p *preamble) scan(text []byte, isHeader bool) string {
	for first := isHeader; ; first = false {
		text = text[len(blank.Find(text)):]
		if match := guard.FindSubmatch(text); first && match != nil && bytes.Equal(match[1], match[2]) {
			if len(match[1]) > 0 {
				p.guards = append(p.guards, string(match[1]))
			}
			text = text[len(match[0]):]
			continue
		}
		if match := debugType.Find(text); match != nil {
			p.lines, text = append(p.lines, strings.TrimSpace(string(match))), text[len(match):]
			continue
		}
		match := include.FindSubmatch(text)
		if match == nil {
			return ""
		}
		name, quoted := string(match[1][1:len(match[1])-1]), match[1][0] == '"'
		switch {
		case llvmHeader.MatchString(name) || !quoted && systemHeader.MatchString(name):
			p.lines, text = append(p.lines, "#include <"+name+">"), text[len(match[0]):]
		case quoted:
			return name
		default:
			return ""
		}
	}
}

// text is empty if there is nothing worth precompiling.
func (p preamble) text() string {
	text := strings.Join(p.lines, "\n") + "\n"
	if !strings.Contains(text, "<llvm/") && !strings.Contains(text, "<clang/") {
		return ""
	}
	return text
}
