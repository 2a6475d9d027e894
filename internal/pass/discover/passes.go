package discover

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// firstOptnoneSkipper is the first LLVM whose new manager passes over functions that are marked optnone.
const firstOptnoneSkipper = 12

var parameterised = regexp.MustCompile(`^[A-Za-z][\w-]*<$`)

func (e *examination) newPasses(ctx context.Context, asked []string) (*Registered, error) {
	words := e.strings()
	// The symbols are read while opt loads the plugin.
	read := make(chan newClasses, 1)
	go func() {
		e.readPlaces()
		read <- e.newClasses()
	}()
	records, err := e.ask(ctx, images.Opt, New, probeRequest{candidates: candidates(words), asked: asked})
	classes, major := <-read, e.Session.Image.Manifest.Major()
	registered := &Registered{SkipsOptnone: major >= firstOptnoneSkipper && classes.skipsOptnone()}
	added := map[string][]string{}
	for _, r := range records {
		if r[0] == "adds" {
			added[r.field(1)] = append(added[r.field(1)], classes.added(r.address(2)))
		}
	}
	for _, r := range records {
		switch r[0] {
		case "parses":
			registered.Parses = true
		case "may-hook", "hook":
			registered.Hook = new(classes.describe(Pass{Name: r.field(1), Level: Module}))
		case "pass":
			pass := classes.forName(r.field(1), added).describe(Pass{Name: r.field(1), Level: Level(r.field(2))})
			if r.field(3) == "1" {
				pass.Problem = fmt.Sprintf("LLVM %d has a pass named %s of its own, which opt would run in place of yours; rename yours", major, pass.Name)
			}
			registered.Passes = append(registered.Passes, pass)
		}
	}
	registered.Passes = sorted(registered.Passes)
	for _, word := range words {
		if registered.Parses && parameterised.MatchString(word) && !slices.Contains([]string{"require<", "invalidate<", "print<"}, word) {
			registered.Patterns = append(registered.Patterns, word+"…>")
		}
	}
	return registered, err
}

func sorted(passes []Pass) []Pass {
	slices.SortStableFunc(passes, func(a, b Pass) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(passes, func(a, b Pass) bool { return a.Name == b.Name })
}

func (e *examination) legacyPasses(ctx context.Context) (*Registered, error) {
	read := make(chan struct{})
	go func() {
		e.readPlaces()
		close(read)
	}()
	records, err := e.ask(ctx, images.Opt, Legacy, probeRequest{})
	<-read
	registered := &Registered{SkipsOptnone: e.uses("12skipFunction", "8skipLoop")}
	every := own(e.matching("runOn", legacyEntry))
	// A record of a pass has its name or pipeline, its level, and the library and the address of its entry.
	start := func(r record) []uint64 {
		if r.field(3) == "plugin" {
			return []uint64{r.address(4)}
		}
		return nil
	}
	for _, r := range records {
		pass := Pass{Name: r.field(1), Level: Level(r.field(2))}
		switch r[0] {
		case "pass":
			if pass.Runs = start(r); pass.Runs != nil {
				pass.Entries, pass.Doors = e.locate(pass.Runs), legacyDoors(pass.Level, "", r.address(4))
			} else {
				pass.Entries = e.locate(addresses(every))
			}
			registered.Passes = append(registered.Passes, pass)
		case "unregistered":
			i := slices.IndexFunc(registered.Passes, func(p Pass) bool { return p.Name == pass.Name })
			if class := e.unregistered(r); i >= 0 && class != "" {
				registered.Passes[i].Problem = fmt.Sprintf("%s requires the analysis %s, which nothing registers; add: static RegisterPass<%[2]s> Registration(\"name\", \"description\", false, true);", pass.Name, class)
			}
		case "early", "hook":
			hook := cmp.Or(registered.Hook, &Pass{Name: pass.Name, Level: Module})
			if registered.Hook = hook; hook.Name == pass.Name {
				hook.Runs = append(hook.Runs, start(r)...)
				if start(r) != nil {
					hook.Doors = append(hook.Doors, legacyDoors(pass.Level, "", r.address(4))...)
				}
			}
			if r[0] == "early" && (pass.Level == Module || pass.Level == CGSCC) {
				hook.Problem = fmt.Sprintf("the plugin adds a %s pass at EP_EarlyAsPossible, which takes only function passes and would crash; use EP_ModuleOptimizerEarly, and EP_EnabledOnOptLevel0 for -O0", pass.Level)
			}
		}
	}
	// A callback may add its pass only if an option is set.
	if registered.Hook == nil && e.uses("addGlobalExtension") {
		registered.Hook = &Pass{Name: "default<O2>", Level: Module, Runs: addresses(every)}
	}
	if hook := registered.Hook; hook != nil {
		slices.Sort(hook.Runs)
		hook.Runs = slices.Compact(hook.Runs)
		hook.Entries, hook.Adds = e.locate(hook.Runs), e.constructors(classes(every))
	}
	registered.Passes = sorted(registered.Passes)
	return registered, err
}

// unregistered names the class of a record's pass ID. It is empty for one of LLVM's, which another program than the probe's may register.
func (e *examination) unregistered(r record) string {
	symbol := r.field(4)
	if r.field(2) == e.plugin.Path {
		symbol = e.nameAt(r.address(3))
	} else if !slices.Contains(e.libraries(), r.field(2)) {
		return ""
	}
	return cmp.Or(strings.TrimSuffix(demangle.Filter(symbol), "::ID"), "in "+filepath.Base(r.field(2)))
}

var constructor = regexp.MustCompile(`^(.*?(\w+))::(\w+)\(`)

// constructors returns those of some classes, if each class has one that was not inlined.
func (s *symbols) constructors(names []string) []uint64 {
	made := slices.DeleteFunc(s.matching("C2E", constructor), func(m match) bool { return m.groups[2] != m.groups[3] || !slices.Contains(names, m.groups[1]) })
	if len(classes(made)) < len(names) {
		return nil
	}
	return addresses(made)
}

// Builtin returns those of some names that are LLVM's own passes for a manager.
func (f Finder) Builtin(ctx context.Context, manager Manager, names []string) (map[string]Pass, error) {
	return memo.Once(ctx, f.Memo, memo.Work[map[string]Pass]{Key: []any{"builtin", manager, names}, View: f.view(), Derived: []string{session.Work}, Do: func(trace *memo.Trace) (map[string]Pass, error) {
		passes := map[string]Pass{}
		programs := []string{images.Opt}
		if manager == Legacy && f.Session.Image.Manifest.Has("llc") {
			programs = append(programs, images.LLC)
		}
		for _, program := range programs {
			missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return passes[name].Name != "" && passes[name].Level != Machine })
			if len(missing) == 0 {
				break
			}
			records, err := f.probe(ctx, program, manager, probeRequest{asked: missing}, trace)
			if err != nil {
				return nil, err
			}
			for _, r := range records {
				if r[0] == "llvm" && manager == New {
					passes[r.field(1)] = newBuiltin(passes[r.field(1)], r)
				} else if r[0] == "llvm" && (program == images.Opt || Level(r.field(2)) == Machine) {
					passes[r.field(1)] = legacyBuiltin(program, r)
				}
			}
		}
		return passes, nil
	}})
}

// newBuiltin adds a level that accepts a name. They come from the outermost, and the first that holds no adaptor is the pass's own.
func newBuiltin(known Pass, r record) Pass {
	class := "llvm::" + r.field(3)
	if len(known.Entries) > 0 {
		return known
	}
	pass := Pass{Name: r.field(1), Level: Level(r.field(2))}
	if r.field(3) != "" && !strings.Contains(class, "Adaptor") && !strings.Contains(class, "PassManager<") {
		pass.Entries = []debugger.Entry{{Function: class + "::run"}}
		if r.address(5) != 0 {
			pass.Doors = []Door{{Library: r.field(4), Address: r.address(5), Unit: newUnits[pass.Level], HasResult: true}}
		}
	}
	return pass
}

func legacyBuiltin(program string, r record) Pass {
	pass := Pass{Name: r.field(1), Level: Level(r.field(2))}
	if r.address(4) != 0 {
		entry := entryOf(r.field(5), r.address(4))
		entry.Library, entry.Function = cmp.Or(r.field(3), program), cmp.Or(entry.Function, pass.Name)
		pass.Entries, pass.Doors = []debugger.Entry{entry}, legacyDoors(pass.Level, r.field(3), r.address(4))
	}
	return pass
}
