package stack

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/session"
)

// The default and the largest number of hits that are recorded for each name.
const DefaultHits, MaxHits = 200, 100_000

// Request says what to trace. lldb_trace.py reads it.
type Request struct {
	Command []string `json:"command"`
	To      []string `json:"to"`
	From    string   `json:"from"`
	Limit   int      `json:"limit"`
}

// Target is what became of one name.
type Target struct {
	Name string `json:"name"`
	// Matched says that a function has the name. If none has, Near holds similar ones.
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

// call is a frame of a recorded stack.
type call struct {
	Place
	// Start is where its function begins.
	Start Place `json:"start"`
}

type recording struct {
	Trace
	Calls []call `json:"calls"`
	// Stacks hold indexes into Calls, outermost first.
	Stacks []struct {
		Calls []int `json:"calls"`
		Count int   `json:"count"`
	} `json:"stacks"`
}

// Record runs a command under lldb. Its output goes to stderr. stdin may be nil.
func Record(ctx context.Context, s *session.Session, request Request, stdin io.Reader) (Trace, error) {
	var r recording
	if err := askLLDB(ctx, s, "lldb_trace", request, stdin, &r); err != nil {
		return Trace{}, err
	}
	for i := range r.Calls {
		r.Calls[i].Start.Function = Fold(r.Calls[i].Function)
	}
	root := &Node{Children: []*Node{}}
	for _, stack := range r.Stacks {
		var calls []call
		for _, i := range stack.Calls {
			calls = append(calls, r.Calls[i])
		}
		root.add(trim(calls, request.From), stack.Count)
	}
	r.Command, r.Roots = request.Command, root.Children
	return r.Trace, nil
}

// plumbing only passes a call on.
var plumbing = regexp.MustCompile(`^(std::|__gnu_cxx::|llvm::(function_ref|unique_function|detail::(UniqueFunctionBase|\w*PassModel))::)`)

// trim leaves out what is above main or the function named from, and the plumbing. It leaves nothing if from is not there.
func trim(calls []call, from string) []call {
	top := slices.IndexFunc(calls, func(c call) bool { return c.Start.Function == "main" })
	if from != "" {
		suffix := "::" + Fold(strings.TrimPrefix(from, "::"))
		if top = slices.IndexFunc(calls, func(c call) bool { return strings.HasSuffix("::"+c.Start.Function, suffix) }); top < 0 {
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

// add merges a path into the tree. A function that recurs is shown once, with what its innermost call led to.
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
		if i = last[start]; i == len(calls)-1 {
			n.Hits += count
		}
	}
}

// Remarks say what the tree does not show.
func (t Trace) Remarks() (remarks []string) {
	targets := t.Targets
	if t.From != nil {
		targets = append([]Target{*t.From}, targets...)
	}
	for _, target := range targets {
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
