package pass

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

// plan is how opt runs the chosen passes.
type plan struct {
	// args load the plugins and name the passes.
	args    []string
	entries []entry
	// moduleOnly says that no chosen pass is run for a single function.
	moduleOnly   bool
	skipsOptnone bool
	// hooked says that the passes have no name, and run within the standard pipeline.
	hooked bool
}

// manager is one of the two pass managers, with what the plugins give it.
type manager struct {
	legacy  bool
	plugins []plugin
}

func (m manager) of(p plugin) registered {
	if part := map[bool]*registered{true: p.Legacy, false: p.New}[m.legacy]; part != nil {
		return *part
	}
	return registered{}
}

func (m manager) find(name string) (plugin, namedPass, bool) {
	for _, p := range m.plugins {
		if i := slices.IndexFunc(m.of(p).Passes, func(n namedPass) bool { return n.Name == name }); i >= 0 {
			return p, m.of(p).Passes[i], true
		}
	}
	return plugin{}, namedPass{}, false
}

func (m manager) names() (names []string) {
	for _, p := range m.plugins {
		for _, pass := range m.of(p).Passes {
			names = append(names, pass.Name)
		}
	}
	return names
}

func (m manager) hasAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(m.names(), name) })
}

func (m manager) llvmLevel(name string) (level string) {
	for _, p := range m.plugins {
		level = cmp.Or(level, m.of(p).LLVMLevels[name])
	}
	return level
}

func (m manager) hooks() bool {
	return slices.ContainsFunc(m.plugins, func(p plugin) bool { return m.of(p).Hooks })
}

// makePlan chooses the manager and the passes. Among asked, names that no plugin has are taken as LLVM's own.
// hasOptions says that the user gives opt arguments, which may be a plugin's.
func makePlan(facts images.Facts, plugins []plugin, asked []string, hasOptions bool) (plan, error) {
	managers := []manager{{false, plugins}, {true, plugins}}
	// An opt that needs no flag for legacy passes has that manager as its default.
	if facts.LegacyPasses && len(facts.LegacyFlags) == 0 {
		slices.Reverse(managers)
	}
	choose := func(fits func(manager) bool) int { return slices.IndexFunc(managers, fits) }
	i := choose(func(m manager) bool { return m.hasAny(asked) })
	if len(asked) == 0 {
		i = choose(func(m manager) bool { return len(m.names()) > 0 && (!m.legacy || facts.LegacyPasses) })
		if i < 0 {
			i = choose(func(m manager) bool { return m.hooks() || len(m.names()) > 0 })
		}
	}
	if i < 0 {
		return plan{}, noSuchPass(managers, asked)
	}
	m := managers[i]
	if m.legacy && !facts.LegacyPasses {
		return plan{}, fmt.Errorf("this is a legacy pass, and the opt of LLVM %d runs none; LLVM %d is the last that does: use --toolchain llvm-%[2]d-packaged",
			facts.Major(), toolchains.LastLegacyMajor)
	}
	if len(asked) == 0 {
		if asked = m.names(); len(asked) > 1 {
			return plan{}, fmt.Errorf("there are several passes; choose with --pass NAME:\n%s", listing(m))
		}
	}
	return m.plan(facts, asked, hasOptions)
}

func noSuchPass(managers []manager, asked []string) error {
	switch known := listing(managers...); {
	case known != "":
		return fmt.Errorf("no pass is named %s; the plugin has:\n%s", strings.Join(asked, " or "), known)
	case slices.ContainsFunc(managers, manager.hooks):
		return fmt.Errorf("no pass is named %s; the plugin's passes have no names and run in the standard pipeline, so leave out --pass", asked[0])
	}
	return errors.New("the plugin registers no pass: it needs a static llvm::RegisterPass<T>, or an extern \"C\" llvmGetPassPluginInfo()")
}

func listing(managers ...manager) string {
	var lines []string
	for _, m := range managers {
		for _, p := range m.plugins {
			for _, pass := range m.of(p).Passes {
				kind := map[bool]string{true: "legacy "}[m.legacy] + pass.Level
				lines = append(lines, fmt.Sprintf("  %-24s %s pass in %s", pass.Name, kind, filepath.Base(p.Path)))
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (m manager) plan(facts images.Facts, names []string, hasOptions bool) (plan, error) {
	p := plan{hooked: len(names) == 0, moduleOnly: len(names) > 0}
	var used []plugin
	var steps []string
	for _, name := range names {
		owner, pass, own := m.find(name)
		if pass.Shadowed {
			return p, fmt.Errorf("LLVM %d has a pass named %s of its own, which opt would run in place of yours; rename yours", facts.Major(), name)
		}
		if !own && !m.legacy {
			if pass.Level = m.llvmLevel(name); pass.Level == "" {
				return p, noSuchPass([]manager{m}, []string{name})
			}
		}
		if own {
			used, p.entries = append(used, owner), append(p.entries, pass.Entries...)
			p.moduleOnly = p.moduleOnly && pass.Level == "module"
		}
		steps = append(steps, m.step(name, pass.Level, len(names) > 1))
	}
	if p.hooked {
		steps = []string{map[bool]string{true: "-O2", false: "default<O2>"}[m.legacy]}
		for _, owner := range m.plugins {
			if m.of(owner).Hooks {
				used, p.entries = append(used, owner), append(p.entries, m.of(owner).Entries...)
			}
		}
	}
	slices.SortFunc(p.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.File, b.File)) })
	p.entries = slices.Compact(p.entries)
	p.skipsOptnone = !p.moduleOnly && slices.ContainsFunc(used, func(owner plugin) bool { return m.of(owner).SkipsOptnone })

	if m.legacy {
		p.args = slices.Concat(facts.LegacyFlags, m.loads(used, hasOptions), steps)
	} else {
		p.args = append(m.loads(used, hasOptions), "-passes="+strings.Join(steps, ","))
	}
	return p, nil
}

// step names a pass. In a pipeline it is nested at its level, since opt infers only the first one's.
func (m manager) step(name, level string, inPipeline bool) string {
	switch {
	case m.legacy:
		return "-" + name
	case level == "loop":
		return "function(loop(" + name + "))"
	case !inPipeline || level == "module":
		return name
	}
	return level + "(" + name + ")"
}

func (m manager) loads(used []plugin, hasOptions bool) (args []string) {
	var paths []string
	for _, p := range used {
		for _, path := range p.libraries() {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	var late []string
	for _, path := range paths {
		modern := !m.legacy && slices.ContainsFunc(m.plugins, func(p plugin) bool { return p.Path == path && p.New != nil })
		// Before LLVM 15, only -load comes early enough for a plugin's options.
		if !modern || hasOptions {
			args = append(args, "-load", path)
		}
		if modern {
			late = append(late, "-load-pass-plugin", path)
		}
	}
	return append(args, late...)
}
