// Package ir takes apart the text that LLVM prints for a module. It knows lines and names, and no types, so it reads every major's
// text, and invalid IR too.
package ir

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Module is a module's lines other than comments, with each function's as one item.
type Module []Item

// Item is a line at the top level, or the definition of a function.
type Item struct {
	// Name is what the item defines, such as @main, %struct.Node, #0 or !12. It is empty for a line such as the target's.
	Name string
	// Line is a definition's first, without its brace.
	Line string
	// Blocks is nil for all but a function's definition.
	Blocks []Block
}

// Block is a basic block.
type Block struct {
	// Label has no %, and is empty for an entry block with no name.
	Label string
	// Instructions are not indented. One may have several lines.
	Instructions []string
}

const name = `(?:"[^"]*"|[-\w.$\\]+)`

var (
	definesName = regexp.MustCompile(`^(?:attributes )?([@%!#$]` + name + `) =`)
	label       = regexp.MustCompile(`^(` + name + `):`)
	successor   = regexp.MustCompile(`\blabel %(` + name + `)`)
	// A string is a token, so that what looks like a name within it is not.
	token = regexp.MustCompile(`[@%#$]` + name + `|![-\w.$\\]+|"[^"]*"`)
)

// Parse reads a module, or some of its functions.
func Parse(text string) (m Module) {
	var open *Item
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\n")
		switch {
		case line == "" || line[0] == ';':
		case open != nil && line == "}":
			m, open = append(m, *open), nil
		case open != nil:
			open.addLine(line)
		case strings.HasPrefix(line, "define "):
			name, _ := SplitHeader(line)
			open = &Item{Name: "@" + name, Line: strings.TrimSuffix(line, " {"), Blocks: []Block{}}
		case strings.HasPrefix(line, "declare "):
			name, _ := SplitHeader(line)
			m = append(m, Item{Name: "@" + name, Line: line})
		default:
			item := Item{Line: line}
			if match := definesName.FindStringSubmatch(line); match != nil {
				item.Name = match[1]
			}
			m = append(m, item)
		}
	}
	return m
}

// SplitHeader returns a function's name, as its first line has it after the @, and the rest of that line.
func SplitHeader(line string) (name, rest string) {
	_, line, _ = strings.Cut(line, "@")
	end := strings.IndexAny(line, "( ")
	if strings.HasPrefix(line, `"`) {
		end = strings.IndexByte(line[1:], '"') + 2
	}
	if end < 0 || end > len(line) {
		return line, ""
	}
	return line[:end], line[end:]
}

func (f *Item) addLine(line string) {
	if line[0] != ' ' {
		if match := label.FindStringSubmatch(line); match != nil {
			f.Blocks = append(f.Blocks, Block{Label: match[1]})
			return
		}
	}
	if len(f.Blocks) == 0 {
		f.Blocks = []Block{{}}
	}
	block := &f.Blocks[len(f.Blocks)-1]
	text := strings.TrimLeft(line, " ")
	continues := strings.HasPrefix(line, "   ") && !strings.HasPrefix(text, "#dbg_") || strings.HasPrefix(text, "]")
	if last := len(block.Instructions) - 1; continues && last >= 0 {
		block.Instructions[last] += "\n" + line
	} else {
		block.Instructions = append(block.Instructions, text)
	}
}

func (m Module) String() string {
	var text strings.Builder
	for i, item := range m {
		if i > 0 && (item.Blocks != nil || m[i-1].Blocks != nil) {
			text.WriteByte('\n')
		}
		item.writeTo(&text)
	}
	return text.String()
}

func (f Item) String() string {
	var text strings.Builder
	f.writeTo(&text)
	return text.String()
}

func (f Item) writeTo(text *strings.Builder) {
	text.WriteString(f.Line)
	if f.Blocks != nil {
		text.WriteString(" {\n")
		for _, block := range f.Blocks {
			if block.Label != "" {
				text.WriteString(block.Label + ":\n")
			}
			for _, instruction := range block.Instructions {
				text.WriteString("  " + instruction + "\n")
			}
		}
		text.WriteByte('}')
	}
	text.WriteByte('\n')
}

// ByName indexes the items that have a name.
func (m Module) ByName() map[string]Item {
	items := make(map[string]Item, len(m))
	for _, item := range m {
		if item.Name != "" {
			items[item.Name] = item
		}
	}
	return items
}

// Successors returns the labels that the block's last instruction names, each once.
func (b Block) Successors() (labels []string) {
	if len(b.Instructions) == 0 {
		return nil
	}
	seen := map[string]bool{}
	for _, match := range successor.FindAllStringSubmatch(b.Instructions[len(b.Instructions)-1], -1) {
		if !seen[match[1]] {
			seen[match[1]] = true
			labels = append(labels, match[1])
		}
	}
	return labels
}

// Result returns the name of the value that an instruction defines, if any.
func Result(instruction string) string {
	if match := definesName.FindStringSubmatch(instruction); match != nil {
		return match[1]
	}
	return ""
}

// Names returns the names that a text mentions, of values, types, attribute groups and metadata.
func Names(text string) []string {
	return slices.DeleteFunc(token.FindAllString(text, -1), func(word string) bool { return word[0] == '"' })
}

// Rename replaces names in a text.
func Rename(text string, to map[string]string) string {
	return token.ReplaceAllStringFunc(text, func(word string) string {
		if other, ok := to[word]; ok {
			return other
		}
		return word
	})
}

// Map returns a copy of the item with each line changed. An instruction that becomes empty is left out.
func (f Item) Map(change func(line string) string) Item {
	f.Line, f.Blocks = change(f.Line), slices.Clone(f.Blocks)
	for i, block := range f.Blocks {
		f.Blocks[i].Instructions = make([]string, 0, len(block.Instructions))
		for _, instruction := range block.Instructions {
			if instruction = change(instruction); instruction != "" {
				f.Blocks[i].Instructions = append(f.Blocks[i].Instructions, instruction)
			}
		}
	}
	return f
}

var escape = regexp.MustCompile(`\\(\\|[0-9A-F]{2})`)

// Unquote returns the name that LLVM has for a value, from its name in the text after the @ or %. A number stands for none.
func Unquote(name string) string {
	if _, err := strconv.Atoi(name); err == nil && name[0] != '-' {
		return ""
	}
	if !strings.HasPrefix(name, `"`) {
		return name
	}
	return escape.ReplaceAllStringFunc(strings.Trim(name, `"`), func(code string) string {
		if code == `\\` {
			return `\`
		}
		value, _ := strconv.ParseUint(code[1:], 16, 8)
		return string([]byte{byte(value)})
	})
}
