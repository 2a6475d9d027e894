package ir

import "strings"

// endOfParameters is the index in a function's Line after its closing parenthesis.
func (f Item) endOfParameters() int {
	start := strings.Index(f.Line, f.Name+"(") + len(f.Name)
	return start + balanced(f.Line[start:])
}

// balanced returns the length of a text's start, up to the end of its first pair of brackets.
func balanced(text string) int {
	depth, quoted := 0, false
	for i, c := range []byte(text) {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case strings.IndexByte("([{<", c) >= 0:
			depth++
		case strings.IndexByte(")]}>", c) >= 0:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// lengthUntil measures a text up to the first end that is in no brackets or quotes.
func lengthUntil(text string, isEnd func(rest string) bool) (length int) {
	for length < len(text) && !isEnd(text[length:]) {
		switch text[length] {
		case '(', '[', '{', '<':
			length += balanced(text[length:])
		case '"':
			length += strings.IndexByte(text[length+1:], '"') + 2
		default:
			length++
		}
	}
	return length
}

// splitList cuts a text at the commas that are in no brackets or quotes.
func splitList(text string) (parts []string) {
	for text != "" {
		length := lengthUntil(text, func(rest string) bool { return rest[0] == ',' })
		parts, text = append(parts, text[:length]), strings.TrimLeft(text[length:], ", ")
	}
	return parts
}
