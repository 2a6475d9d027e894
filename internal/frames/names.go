package frames

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Rust's older names are C++'s with dots in them and a hash at the end, and its newer ones start with _R.
var mangledName = regexp.MustCompile(`\b(?:_ZN[\w$.]+17h[0-9a-f]{16}E|_Z[\w$]+|_R[A-Z]\w+)(?:\.\w+)*`)

// Substitutions let a short symbol stand for a name of any length. Demangled names are cut at 2^maxNameBits bytes.
const maxNameBits = 14

// Demangle demangles every C++ and Rust symbol in a text.
func Demangle(text string) string {
	return mangledName.ReplaceAllStringFunc(text, func(name string) string {
		return demangle.Filter(name, demangle.LLVMStyle, demangle.MaxLength(maxNameBits))
	})
}

var (
	operatorName = regexp.MustCompile(`^operator\s*(?:\(\)|\[\]|[-+*/%^&|~!=<>,]+| [\w: ]+(?:\[\])?)`)
	abiTag       = regexp.MustCompile(`\[abi:\w+\]|\(anonymous namespace\)::`)
)

// WithoutTags removes ABI tags and anonymous namespaces from a demangled name.
func WithoutTags(name string) string { return abiTag.ReplaceAllString(name, "") }

// Fold reduces a function's name, mangled or not, to its qualified name, without template arguments, parameters or return type.
func Fold(name string) string {
	name = WithoutTags(Demangle(name))
	var folded []byte
	for depth, i := 0, 0; i < len(name); i++ {
		if name[i] == 'o' && (i == 0 || name[i-1] == ':' || name[i-1] == ' ') {
			if operator := operatorName.FindString(name[i:]); operator != "" {
				i += len(operator) - 1
				if depth == 0 {
					folded = append(folded, operator...)
				}
				continue
			}
		}
		switch c := name[i]; {
		case c == '<' || c == '(':
			depth++
		case c == '>' || c == ')':
			depth = max(0, depth-1)
		case depth > 0:
		case c != ' ':
			folded = append(folded, c)
		case i > 0 && name[i-1] == ')' && qualifiers.MatchString(name[i:]):
			i += len(qualifiers.FindString(name[i:])) - 1
		case i+1 < len(name) && name[i+1] != '<':
			// What came before was the return type.
			folded = folded[:0]
		}
	}
	return strings.TrimLeft(string(folded), "*&")
}

var qualifiers = regexp.MustCompile(`^(?: (?:const\b|volatile\b|&&?|\[clone [^\]]*\]|\(\.[\w.]+\)))+`)
