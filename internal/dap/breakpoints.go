package dap

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
)

// breakpoints holds the editor's breakpoints, so that they can be set again after a restart.
type breakpoints struct {
	mu     sync.Mutex
	lastID int
	// settings holds the last request for each source and each other kind.
	settings map[string]setting
}

type setting struct {
	command string
	// arguments are JSON, with the editor's paths.
	arguments []byte
	// ids are what the editor knows the breakpoints by.
	ids []any
}

func setsBreakpoints(command string) bool {
	return slices.Contains([]string{"setBreakpoints", "setFunctionBreakpoints", "setExceptionBreakpoints"}, command)
}

// remember returns a function that records a request together with its response.
func (b *breakpoints) remember(request message) func(response message) {
	s := setting{command: request.Command}
	s.arguments, _ = json.Marshal(request.Arguments)
	key := request.Command
	eachSource(request.Arguments, func(_ object, path string) { key += path })
	return func(response message) {
		for _, breakpoint := range listed(response.Body) {
			s.ids = append(s.ids, breakpoint["id"])
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.settings[key] = s
	}
}

func listed(body object) (list []object) {
	visit("", body, func(key string, o object) {
		if strings.HasPrefix(key, "breakpoint") {
			list = append(list, o)
		}
	})
	return list
}

// renumber gives breakpoints the editor's ids, since each run's adapter counts from 1.
func (r *run) renumber(body object) {
	editors := func(id any) any {
		if r.ids[id] == nil {
			r.breakpoints.mu.Lock()
			defer r.breakpoints.mu.Unlock()
			r.breakpoints.lastID++
			r.ids[id] = r.breakpoints.lastID
		}
		return r.ids[id]
	}
	for _, breakpoint := range listed(body) {
		if id, ok := breakpoint["id"].(float64); ok {
			breakpoint["id"] = editors(id)
		}
	}
	hits, _ := body["hitBreakpointIds"].([]any)
	for i, hit := range hits {
		if id, ok := hit.(float64); ok {
			hits[i] = editors(id)
		}
	}
}

// restore sets the editor's breakpoints in a new run.
func (r *run) restore() {
	r.breakpoints.mu.Lock()
	settings := slices.Collect(maps.Values(r.breakpoints.settings))
	r.breakpoints.mu.Unlock()
	for _, s := range settings {
		var arguments object
		_ = json.Unmarshal(s.arguments, &arguments)
		r.paths.toSession(r.adapter.Session, arguments)
		r.ask(s.command, arguments, func(response message) {
			for i, breakpoint := range listed(response.Body) {
				if id, ok := breakpoint["id"].(float64); ok && i < len(s.ids) {
					r.ids[id], breakpoint["id"] = s.ids[i], s.ids[i]
					r.editor.event("breakpoint", object{"reason": "changed", "breakpoint": breakpoint})
				}
			}
		})
	}
}
