package lit

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// text is the content of a test.
type text string

const bom = "\ufeff"

var (
	runLine   = regexp.MustCompile(`(?m)^(?:\x{feff})?[ \t;/#*]*RUN:(.*)$`)
	loadWord  = regexp.MustCompile(`-load(-pass-plugin)?[\s=]|-f(pass-)?plugin=|%\w*(plugin|load)`)
	negation  = regexp.MustCompile(`(^|[\s|;&])not\s`)
	irSuffix  = []string{".ll", ".mir"}
	utf16Mark = []string{"\xff\xfe", "\xfe\xff"}
)

// readText gives no text for a file that cannot be read. lit reports that.
func readText(path string) text {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(path)
	return text(content)
}

// IsTest reports whether a file has a RUN line.
func IsTest(path string) bool { return readText(path).isTest() }

func (t text) isUTF16() bool { return len(t) > 1 && slices.Contains(utf16Mark, string(t[:2])) }

func (t text) isTest() bool {
	if t.isUTF16() {
		return runLine.Match(bytes.ReplaceAll([]byte(t[2:]), []byte{0}, nil))
	}
	return runLine.MatchString(string(t))
}

// commands returns what the RUN lines hold, with continued lines joined.
func (t text) commands() (all []string) {
	var start string
	for _, match := range runLine.FindAllStringSubmatch(string(t), -1) {
		line, continued := strings.CutSuffix(strings.TrimSpace(match[1]), `\`)
		if start += line; !continued {
			all, start = append(all, start), ""
		}
	}
	return all
}

// loadsPlugin reports whether some RUN line loads a plugin itself. The test's other commands are then meant to run without it.
func (t text) loadsPlugin() bool { return slices.ContainsFunc(t.commands(), loadWord.MatchString) }

// expectsError reports whether some command is meant to fail, perhaps before any pass runs.
func (t text) expectsError() bool { return slices.ContainsFunc(t.commands(), negation.MatchString) }

// encodingProblem says why LLVM's tools cannot read a test. It is empty if they can.
func (t text) encodingProblem(path string) string {
	switch {
	case t.isUTF16():
		return "the file is saved as UTF-16, which lit cannot read; save it as UTF-8"
	case strings.HasPrefix(string(t), bom) && slices.Contains(irSuffix, filepath.Ext(path)):
		return "the file starts with a byte order mark, which LLVM cannot read; save it as UTF-8 without a BOM"
	}
	return ""
}
