package debugger

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Breakpoint is a place to stop: a function, or a line of a file.
type Breakpoint struct {
	// Text is what the user typed.
	Text      string `json:"text"`
	Function  string `json:"function"`
	File      string `json:"file"`
	Line      int    `json:"line"`
	Condition string `json:"condition"`
}

var (
	conditionStart = regexp.MustCompile(`(^|\s)if(\s+|$)`)
	fileAndLine    = regexp.MustCompile(`^(.*[^:]):(\d+)$`)
)

// ParseBreakpoints reads the values of --break: FUNCTION or FILE:LINE, then optionally "if CONDITION".
func ParseBreakpoints(texts []string) ([]Breakpoint, error) {
	breakpoints := []Breakpoint{}
	for _, text := range texts {
		if err := OneLine(text); err != nil {
			return nil, err
		}
		parts := conditionStart.Split(strings.TrimSpace(text), 2)
		b := Breakpoint{Text: text, Function: strings.TrimSpace(parts[0])}
		if len(parts) == 2 {
			b.Condition = parts[1]
		}
		match := fileAndLine.FindStringSubmatch(b.Function)
		if match != nil {
			line, _ := strconv.ParseInt(match[2], 10, 32)
			b.Function, b.File, b.Line = "", match[1], int(line)
		}
		if b.Function == "" && b.Line == 0 || len(parts) == 2 && b.Condition == "" {
			return nil, fmt.Errorf("--break takes FUNCTION or FILE:LINE, optionally followed by: if CONDITION; not %q", text)
		}
		breakpoints = append(breakpoints, b)
	}
	return breakpoints, nil
}

// OneLine refuses text that a debugger would take for two commands.
func OneLine(texts ...string) error {
	for _, text := range texts {
		if strings.ContainsAny(text, "\r\n") {
			return fmt.Errorf("%q has a line break, which a debugger cannot be given", text)
		}
	}
	return nil
}
