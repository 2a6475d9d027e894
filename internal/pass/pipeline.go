package pass

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/pass/discover"
)

// element is one step of the pipeline that --pass asks for: a name, or an adaptor with the steps in its parentheses.
type element struct {
	name  string
	inner []element
}

var (
	// A name's parameters may hold commas and parentheses.
	nameStart        = regexp.MustCompile(`^[^(),<]+(<([^<>]|<[^<>]*>)*>)?[^(),<]*`)
	adaptor          = regexp.MustCompile(`^(module|cgscc|function|loop|loop-mssa|devirt|repeat)(<.*>)?$`)
	standardPipeline = regexp.MustCompile(`^(?:(default|lto|thinlto|lto-pre-link|thinlto-pre-link)<(O[0-3sz])>|(O[0-3sz]))$`)
)

// parsePipeline reads the values of --pass. Each is a name, with or without its dash, or a pipeline in opt's syntax.
func parsePipeline(values []string) (all []element, err error) {
	for _, value := range values {
		elements, rest := parseElements(value)
		if rest != "" || len(elements) == 0 {
			return nil, fmt.Errorf("--pass takes a name or a pipeline such as 'function(mem2reg,count)', not %q", value)
		}
		all = append(all, elements...)
	}
	return all, nil
}

// parseElements returns no elements for bad syntax.
func parseElements(text string) (elements []element, rest string) {
	for more := true; more; text, more = strings.CutPrefix(strings.TrimSpace(text), ",") {
		name := nameStart.FindString(text)
		e := element{name: strings.TrimLeft(strings.TrimSpace(name), "-")}
		var nested, closed bool
		if text, nested = strings.CutPrefix(text[len(name):], "("); nested {
			e.inner, text = parseElements(text)
			text, closed = strings.CutPrefix(text, ")")
		}
		if e.name == "" || nested && (!closed || e.inner == nil) {
			return nil, text
		}
		elements = append(elements, e)
	}
	return elements, text
}

// names lists the passes in some elements.
func names(elements []element) (all []string) {
	for _, e := range elements {
		if e.inner == nil || !adaptor.MatchString(e.name) {
			all = append(all, e.name)
		}
		all = append(all, names(e.inner)...)
	}
	return all
}

// namedPasses leaves out the standard pipelines.
func namedPasses(elements []element) []string {
	return slices.DeleteFunc(names(elements), standardPipeline.MatchString)
}

func (e element) String() string {
	if match := standardPipeline.FindStringSubmatch(e.name); match != nil && match[3] != "" {
		return "default<" + e.name + ">"
	}
	if e.inner == nil {
		return e.name
	}
	var inner []string
	for _, step := range e.inner {
		inner = append(inner, step.String())
	}
	return e.name + "(" + strings.Join(inner, ",") + ")"
}

// firstMemorySSAAdaptor is the first LLVM in which a loop pass that needs MemorySSA must ask for it.
const firstMemorySSAAdaptor = 13

var needsMemorySSA = regexp.MustCompile(`^(licm|lnicm)(<.*>)?$`)

// newPipeline writes the value of -passes. opt takes the level of a whole pipeline from its first name, so each step is nested at its own.
func newPipeline(elements []element, major int, levelOf func(name string) discover.Level) string {
	var steps []string
	for _, e := range elements {
		steps = append(steps, atModuleLevel(e, major, levelOf, len(elements) == 1))
	}
	return strings.Join(steps, ",")
}

func atModuleLevel(e element, major int, levelOf func(string) discover.Level, alone bool) string {
	kind, _, _ := strings.Cut(e.name, "<")
	level := levelOf(e.name)
	if e.inner != nil && adaptor.MatchString(e.name) {
		if kind == "repeat" {
			return e.name + "(" + newPipeline(append(e.inner, element{name: "no-op-module"}), major, levelOf) + ")"
		}
		level = map[string]discover.Level{"loop": discover.Function, "loop-mssa": discover.Function, "devirt": discover.CGSCC}[kind]
	}
	switch {
	case level == discover.Loop && needsMemorySSA.MatchString(e.name) && major >= firstMemorySSAAdaptor:
		return "function(loop-mssa(" + e.String() + "))"
	case level == discover.Loop:
		return "function(loop(" + e.String() + "))"
	case level == "" || level == discover.Module || alone && e.inner == nil:
		return e.String()
	}
	return string(level) + "(" + e.String() + ")"
}

// legacyLTO is the flag of the legacy LTO pipeline. lto_pipeline.cpp provides it for an opt that lacks it.
const legacyLTO = "-std-link-opts"

// legacyFlag is the flag by which the legacy manager runs a pass or a standard pipeline.
func legacyFlag(name string) string {
	switch match := standardPipeline.FindStringSubmatch(name); {
	case match == nil:
		return "-" + name
	case match[1] == "lto":
		return legacyLTO
	default:
		return "-" + match[2] + match[3]
	}
}
