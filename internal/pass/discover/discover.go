// Package discover finds out what passes a plugin has and where each one starts, by reading its symbols and loading it behind a probe.
package discover

import (
	"context"
	"embed"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

// Scripts holds the probes' sources, for session.Spec.
//
//go:embed scripts
var Scripts embed.FS

// Manager is what runs a kind of pass.
type Manager string

// The managers. Frontend is clang, for its own plugins.
const (
	Legacy   Manager = "legacy"
	New      Manager = "new"
	Frontend Manager = "clang"
)

// Level is the unit that a pass works on.
type Level string

// The levels, from the outermost.
const (
	Module   Level = "module"
	CGSCC    Level = "cgscc"
	Function Level = "function"
	Loop     Level = "loop"
	Machine  Level = "machine"
)

// Plugin is a library, with what it registers.
type Plugin struct {
	compile.Library
	// Given says that --load named it, and Foreign that tcb did not build it.
	Given, Foreign bool
	// Needs are the libraries that must be loaded before it, in order.
	Needs []compile.Library
	Findings
}

// Findings follow from a plugin's content.
type Findings struct {
	// Failure says why it cannot be loaded.
	Failure string
	// Words are then the strings in it that could be its passes' names.
	Words      []string
	Registered map[Manager]*Registered
	// Undefined is a function that it may call and that nothing defines. It loads all the same.
	Undefined string
	// UsesTarget says that it asks the back end about the machine.
	UsesTarget bool
	// DebugFlag is the flag that gives a C input the debug information that the plugin reads, if it reads any.
	DebugFlag string
	// Asks are the project's analyses whose results it asks the new manager for, and Provides those that it registers.
	Asks, Provides []string
}

// Registered is what a plugin gives one manager.
type Registered struct {
	Passes []Pass
	// Hook has the name of the standard pipeline to which the plugin adds passes. It is nil if there is none.
	Hook *Pass
	// Parses says that it has a callback for names. Patterns are the names that seem to take parameters, such as "scramble<…>".
	Parses   bool
	Patterns []string
	// SkipsOptnone says that its passes are not run on functions with that attribute.
	SkipsOptnone bool
}

// Pass is something that can be run by name.
type Pass struct {
	Name  string
	Level Level
	// Entries are where it starts.
	Entries []debugger.Entry
	// Runs and Adds are addresses in the plugin. The program reaches one of Runs when the pass runs, and one of Adds when the
	// pass is put in a pipeline. Each is empty where the symbols do not tell.
	Runs, Adds []uint64
	// Doors are the only ways to its Entries. There are none where that is not known.
	Doors []Door
	// Problem says why it cannot be run.
	Problem string
}

// Finder looks at plugins in a session. It probes each again only when its content changes.
type Finder struct {
	Session *session.Session
	Memo    *memo.Memo
	// Wrapper is the start of a command that runs a program with the libraries that the plugins need preloaded.
	Wrapper []string
}

// Describe fills in what the plugins need and register.
func (f Finder) Describe(ctx context.Context, plugins []Plugin) error {
	f.order(plugins)
	var group errgroup.Group
	group.SetLimit(compile.Jobs)
	for i := range plugins {
		group.Go(func() (err error) {
			plugins[i].Findings, err = f.examine(ctx, plugins[i], nil)
			return err
		})
	}
	return group.Wait()
}

// Ask adds to a plugin those of some names that it accepts, though they are not among its strings.
func (f Finder) Ask(ctx context.Context, plugin *Plugin, names []string) error {
	found, err := f.examine(ctx, *plugin, names)
	if err != nil || found.Registered[New] == nil {
		return err
	}
	for _, pass := range found.Registered[New].Passes {
		if slices.Contains(names, pass.Name) {
			plugin.Registered[New].Passes = append(plugin.Registered[New].Passes, pass)
		}
	}
	return nil
}

func (f Finder) view() memo.View { return memo.View{Mounts: f.Session.Mounts} }

func (f Finder) examine(ctx context.Context, plugin Plugin, asked []string) (Findings, error) {
	key := []any{"plugin", plugin.Name, plugin.SHA256, plugin.Foreign, asked, f.Session.Env}
	for _, library := range plugin.Needs {
		key = append(key, library.SHA256)
	}
	// Elsewhere, a plugin may find other libraries beside it.
	if plugin.Foreign {
		key = append(key, plugin.Path)
	}
	found, err := memo.Once(ctx, f.Memo, memo.Work[Findings]{Key: key, View: f.view(), Derived: []string{session.Work}, Do: func(trace *memo.Trace) (Findings, error) {
		return (&examination{Finder: f, plugin: plugin, trace: trace}).run(ctx, asked)
	}})
	for _, registered := range found.Registered {
		for _, pass := range registered.all() {
			for i := range pass.Entries {
				pass.Entries[i].Library = plugin.Path
			}
		}
	}
	return found, err
}

func (r *Registered) all() []Pass {
	if r.Hook == nil {
		return r.Passes
	}
	return append(slices.Clone(r.Passes), *r.Hook)
}
