package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/frames"
)

// Target is the outcome for one function name.
type Target struct {
	Name string `json:"name"`
	// Matched says that a function has the name. Otherwise Near holds similar names.
	Matched bool     `json:"matched"`
	Near    []string `json:"near,omitempty"`
	Hits    int      `json:"hits"`
	// Limited says that there were more hits, which were not recorded.
	Limited bool `json:"limit_reached"`
}

// Trace is every call path to some functions.
type Trace struct {
	Command []string `json:"command"`
	// ExitCode is the command's.
	ExitCode int      `json:"exit_code"`
	Targets  []Target `json:"targets"`
	From     *Target  `json:"from,omitempty"`
	Roots    []*Node  `json:"roots"`

	toolchain images.Manifest
}

// Node is a function, as reached by the path from a root. Its place is where the function begins.
type Node struct {
	Place
	// Count is the number of hits whose path leads through it, and Hits of those that end in it.
	Count int `json:"count"`
	Hits  int `json:"hits,omitempty"`
	// Recursive says that a cycle through it was left out.
	Recursive bool `json:"recursive,omitempty"`
	// CalledFrom has the FILE:LINE of each call.
	CalledFrom []string `json:"called_from,omitempty"`
	Children   []*Node  `json:"children,omitempty"`
}

// Place is a function and the line where it begins.
type Place struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// recording is the reply of lldb_trace.py.
type recording struct {
	ExitCode int `json:"exit_code"`
	// Counts has an entry for each name of the request's To, and then one for its From, if there is one.
	Counts []count        `json:"counts"`
	Frames []frames.Frame `json:"frames"`
	Stacks []stack        `json:"stacks"`
	// Modules are the paths of the program and its libraries.
	Modules []string `json:"modules"`
}

// count is how often a name's breakpoint was hit.
type count struct {
	Matched bool `json:"matched"`
	Hits    int  `json:"hits"`
	Limited bool `json:"limited"`
}

// stack is a call path that was seen Count times. Frames holds indexes into the recording's frames, outermost first.
type stack struct {
	Frames []int `json:"frames"`
	Count  int   `json:"count"`
}

// call is a frame of a stack, with the function that it belongs to.
type call struct {
	frames.Frame
	Start Place
}

// tree merges the recorded stacks.
func (r recording) tree(request Request) Trace {
	all := make([]call, len(r.Frames))
	for i, f := range r.Frames {
		all[i] = call{f, Place{frames.Fold(f.Function), f.StartFile, f.StartLine}}
	}
	root := &Node{Children: []*Node{}}
	for _, stack := range r.Stacks {
		var calls []call
		for _, i := range stack.Frames {
			calls = append(calls, all[i])
		}
		root.add(trim(calls, request.From), stack.Count)
	}
	t := Trace{Command: request.Command, ExitCode: r.ExitCode, Roots: root.Children}
	for i, c := range r.Counts {
		target := Target{Name: request.From, Matched: c.Matched, Hits: c.Hits, Limited: c.Limited}
		if i < len(request.To) {
			target.Name = request.To[i]
			t.Targets = append(t.Targets, target)
		} else {
			t.From = &target
		}
	}
	return t
}

// plumbing matches wrappers that only forward a call.
var plumbing = regexp.MustCompile(`^(std::|__gnu_cxx::|llvm::(function_ref|unique_function|detail::(UniqueFunctionBase|\w*PassModel))::)`)

// trim leaves out what is above main or the function named from, and the plumbing. It returns nothing if from is not on the stack.
func trim(calls []call, from string) []call {
	top := slices.IndexFunc(calls, func(c call) bool { return c.Start.Function == "main" })
	if from != "" {
		suffix := "::" + frames.Fold(strings.TrimPrefix(from, "::"))
		top = slices.IndexFunc(calls, func(c call) bool { return strings.HasSuffix("::"+c.Start.Function, suffix) })
		if top < 0 {
			return nil
		}
	}
	var kept []call
	for i, c := range calls[max(top, 0):] {
		if i == 0 || i == len(calls)-max(top, 0)-1 || !plumbing.MatchString(c.Start.Function) {
			kept = append(kept, c)
		}
	}
	return kept
}

// add merges a path into the tree. A recursive function is shown once, with the callees of its innermost call.
func (n *Node) add(calls []call, count int) {
	last := map[Place]int{}
	for i, c := range calls {
		last[c.Start] = i
	}
	for i := 0; i < len(calls); i++ {
		start := calls[i].Start
		at := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Place == start })
		if at < 0 {
			at, n.Children = len(n.Children), append(n.Children, &Node{Place: start})
		}
		n = n.Children[at]
		if i > 0 && calls[i-1].File != "" {
			if site := fmt.Sprintf("%s:%d", calls[i-1].File, calls[i-1].Line); !slices.Contains(n.CalledFrom, site) {
				n.CalledFrom = append(n.CalledFrom, site)
			}
		}
		n.Count += count
		n.Recursive = n.Recursive || last[start] > i
		i = last[start]
		if i == len(calls)-1 {
			n.Hits += count
		}
	}
}

// allTargets lists From, if there is one, and then the Targets.
func (t *Trace) allTargets() (all []*Target) {
	if t.From != nil {
		all = append(all, t.From)
	}
	for i := range t.Targets {
		all = append(all, &t.Targets[i])
	}
	return all
}

func (t Trace) hasUnmatched() bool {
	return slices.ContainsFunc(t.Targets, func(target Target) bool { return !target.Matched })
}

// Succeeded reports whether every name matched a function, and at least one path was recorded.
func (t Trace) Succeeded() bool { return !t.hasUnmatched() && len(t.Roots) > 0 }

// Advice explains a trace that did not succeed, where Remarks do not.
func (t Trace) Advice() (advice []string) {
	if m := t.toolchain; t.hasUnmatched() && !m.DebugInfo {
		advice = append(advice, fmt.Sprintf("%s has symbols only for the functions that it exports; for all functions, use: tcb build llvm --version %d --debug --with clang", m.ShortName(), m.Major()))
	}
	if t.From != nil && t.From.Hits > 0 && len(t.Roots) == 0 {
		advice = append(advice, "no recorded path leads through "+t.From.Name)
	}
	return advice
}

// Remarks describe what is missing from the tree.
func (t Trace) Remarks() (remarks []string) {
	for _, target := range t.allTargets() {
		switch {
		case !target.Matched && len(target.Near) > 0:
			remarks = append(remarks, fmt.Sprintf("no function is named %s; near it are: %s", target.Name, strings.Join(target.Near, ", ")))
		case !target.Matched:
			remarks = append(remarks, "no function is named "+target.Name)
		case target.Hits == 0:
			remarks = append(remarks, target.Name+" was never reached")
		case target.Limited:
			remarks = append(remarks, fmt.Sprintf("%s reached the limit of %d hits, and later ones are left out; raise it with --limit", target.Name, target.Hits))
		}
	}
	if t.ExitCode != 0 {
		remarks = append(remarks, fmt.Sprintf("%s ended with status %d", t.Command[0], t.ExitCode))
	}
	return remarks
}
