package lit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/toolchains"
)

// plan is a test's command as it is really run. Its Args are all of the program's arguments.
type plan struct {
	pass.Plan
	manager discover.Manager
	// unwatched says that it may run code of the user's that is none of its Passes, so tcb cannot tell whether that ran.
	unwatched bool
}

// planner holds what has been decided about a command of opt or llc.
type planner struct {
	loader
	selection
	call   call
	result plan
	// chosen are the plugins to load, each once.
	chosen []discover.Plugin
}

// plan takes the loads out of a command, and adds those of the fresh plugins that it names or needs. testLoads says that the test
// loads plugins itself, so a command that names neither a plugin nor one of its passes is meant to run without them.
func (l loader) plan(c call, testLoads bool) (plan, error) {
	if c.isClang() {
		return l.planClang(c)
	}
	libraries, args := takeValues(c.args, "load", "load-pass-plugin")
	p := &planner{loader: l, call: c, selection: selectionOf(c.program, l.facts.Major(), args)}
	for _, name := range libraries {
		plugin, note, err := l.resolve(c, name)
		if err != nil {
			return plan{}, err
		}
		if plugin.Name == "" && isModern(c.args, name) {
			plugin.Registered = map[discover.Manager]*discover.Registered{discover.New: {}}
		}
		p.choose(plugin)
		if note != "" {
			p.result.Notes = append(p.result.Notes, note)
		}
	}
	p.result.Program, p.result.manager = images.Bin+"/"+c.program, p.chooseManager()
	if err := p.chooseNamed(); err != nil {
		return plan{}, err
	}
	if !testLoads && len(libraries) == 0 {
		p.chooseUnnamed()
	}
	if err := p.addHooks(); err != nil {
		return plan{}, err
	}
	p.result.unwatched = len(p.result.Passes) == 0 && slices.ContainsFunc(p.chosen, p.mayRunUnnamed)
	p.result.Args = append(p.loads(), args...)
	return p.result, nil
}

func isModern(args []string, library string) bool {
	modern, _ := takeValues(args, "load-pass-plugin")
	return slices.Contains(modern, library)
}

func (p *planner) choose(plugins ...discover.Plugin) {
	for _, plugin := range plugins {
		if !p.isChosen(plugin) {
			p.chosen = append(p.chosen, plugin)
		}
	}
}

func (p *planner) isChosen(plugin discover.Plugin) bool {
	return slices.ContainsFunc(p.chosen, func(other discover.Plugin) bool { return other.Path == plugin.Path })
}

func passNamed(plugin discover.Plugin, manager discover.Manager, name string) (discover.Pass, bool) {
	if registered := plugin.Registered[manager]; registered != nil {
		if i := slices.IndexFunc(registered.Passes, func(pass discover.Pass) bool { return pass.Name == name }); i >= 0 {
			return registered.Passes[i], true
		}
	}
	return discover.Pass{}, false
}

// owners returns the plugins that have a pass. If the command loads some of those itself, the others do not count.
func (p *planner) owners(manager discover.Manager, name string) []discover.Plugin {
	all := p.those(func(plugin discover.Plugin) bool {
		_, has := passNamed(plugin, manager, name)
		return has
	})
	if loaded := slices.DeleteFunc(slices.Clone(all), func(plugin discover.Plugin) bool { return !p.isChosen(plugin) }); len(loaded) > 0 {
		return loaded
	}
	return all
}

func hookOf(plugin discover.Plugin, manager discover.Manager) *discover.Pass {
	if registered := plugin.Registered[manager]; registered != nil {
		return registered.Hook
	}
	return nil
}

func (p *planner) chooseManager() discover.Manager {
	passes, _ := takeValues(p.call.args, "passes")
	forced := slices.IndexFunc(p.call.args, func(arg string) bool { return pass.OptionName(arg) == "enable-new-pm" })
	hooks := func(manager discover.Manager) bool {
		return slices.ContainsFunc(p.plugins, func(plugin discover.Plugin) bool {
			return hookOf(plugin, manager) != nil && (len(p.chosen) == 0 || p.isChosen(plugin))
		})
	}
	switch {
	case p.call.program == "llc" && len(passes) == 0:
		return discover.Legacy
	case len(p.pipelines) > 0:
		return discover.New
	case forced >= 0:
		if _, value, _ := strings.Cut(p.call.args[forced], "="); value == "0" || strings.EqualFold(value, "false") {
			return discover.Legacy
		}
		return discover.New
	case p.facts.Major() < pass.FirstNewByDefault,
		slices.ContainsFunc(p.flags, func(flag string) bool { return len(p.owners(discover.Legacy, flag)) > 0 }),
		p.standard && p.facts.LegacyPasses && hooks(discover.Legacy) && !hooks(discover.New):
		return discover.Legacy
	}
	return discover.New
}

// chooseNamed takes the plugins whose passes the command names.
func (p *planner) chooseNamed() error {
	manager, names := p.result.manager, p.named
	legacyOpt := manager == discover.Legacy && p.call.program == "opt"
	if legacyOpt {
		names = p.flags
	}
	for _, name := range names {
		owners := p.owners(manager, name)
		switch {
		case len(owners) > 1:
			return fmt.Errorf("%s each have a pass named %s; load one in the RUN line, as in -load %%shlibdir/%s", namesOf(owners), name, owners[0].Name)
		case len(owners) == 0 && manager == discover.New && len(p.owners(discover.Legacy, name)) > 0:
			return fmt.Errorf("%s is a legacy pass, which -passes does not run; write it as -%[1]s in the RUN line", name)
		case len(owners) == 0:
			continue
		case legacyOpt && !p.facts.LegacyPasses:
			return fmt.Errorf("-%s is a legacy pass, and the opt of LLVM %d runs none; use --toolchain llvm-%d-packaged, or add to the test: REQUIRES: legacy-pass-manager",
				name, p.facts.Major(), toolchains.LastLegacyMajor)
		}
		named, _ := passNamed(owners[0], manager, name)
		if named.Problem != "" {
			return errors.New(named.Problem)
		}
		p.choose(owners[0])
		p.result.Passes = append(p.result.Passes, pass.Planned{Pass: named, Library: owners[0].Path})
	}
	return nil
}

// backEndParts are the options by which llc takes a register allocator or a scheduler, which a plugin may supply.
var backEndParts = []string{"regalloc", "misched", "pre-RA-sched"}

// mayRunUnnamed reports whether the command may reach a plugin in a way that its list of passes does not show: by a name with
// parameters, or as a part of the back end.
func (p *planner) mayRunUnnamed(plugin discover.Plugin) bool {
	registered := plugin.Registered[p.result.manager]
	switch {
	case registered == nil:
		return false
	case p.result.manager == discover.Legacy:
		choosesPart := slices.ContainsFunc(p.flags, func(flag string) bool { return slices.Contains(backEndParts, flag) })
		return choosesPart && (plugin.UsesTarget || len(registered.Passes) == 0)
	case registered.Parses && len(registered.Passes)+len(registered.Patterns) == 0:
		return len(p.named) > 0
	}
	return slices.ContainsFunc(p.named, func(name string) bool {
		start, _, hasParameters := strings.Cut(name, "<")
		_, hasPlain := passNamed(plugin, discover.New, start)
		return hasParameters && (hasPlain || slices.Contains(registered.Patterns, start+"<…>"))
	})
}

// chooseUnnamed takes the plugins that a command may need though it names none of their passes. To load all would not do,
// since two plugins of a project may have options of the same name.
func (p *planner) chooseUnnamed() {
	own := p.own()
	for _, plugin := range own {
		hooks := hookOf(plugin, p.result.manager) != nil
		fitsProgram := p.call.program == "opt" && plugin.Registered[discover.Frontend] == nil || plugin.UsesTarget && plugin.Registered[discover.Legacy] != nil
		if len(own) == 1 && fitsProgram || p.standard && hooks || p.mayRunUnnamed(plugin) {
			p.choose(plugin)
		}
	}
}

// addHooks plans the passes that the chosen plugins add to a standard pipeline. A hook for the other manager is planned too,
// so that a test which never reaches it is found out.
func (p *planner) addHooks() error {
	if !p.standard {
		return nil
	}
	for _, plugin := range p.chosen {
		hook := hookOf(plugin, p.result.manager)
		if hook != nil && hook.Problem != "" {
			return errors.New(hook.Problem)
		}
		if hook = cmp.Or(hook, hookOf(plugin, discover.New), hookOf(plugin, discover.Legacy)); hook != nil {
			p.result.Passes = append(p.result.Passes, pass.Planned{Pass: *hook, Library: plugin.Path, Hooked: true})
		}
	}
	return nil
}

// loads fills in the plan's libraries, and returns the arguments that load them and choose the manager.
func (p *planner) loads() (args []string) {
	asked := p.chosen
	p.chosen = nil
	for _, plugin := range asked {
		for _, library := range plugin.Needs {
			p.choose(p.those(func(other discover.Plugin) bool { return other.Path == library.Path })...)
		}
		p.choose(plugin)
	}
	if p.result.manager == discover.Legacy && p.call.program == "opt" && !slices.Contains(p.flags, "enable-new-pm") {
		args = slices.Clone(p.facts.LegacyFlags)
	}
	// Before LLVM 15, only -load comes early enough for a plugin's options. The library is mapped once, since the path is the same.
	for _, plugin := range p.chosen {
		p.result.Libraries, args = append(p.result.Libraries, plugin.Path), append(args, "-load", plugin.Path)
	}
	for _, plugin := range p.chosen {
		if p.result.manager == discover.New && plugin.Registered[discover.New] != nil {
			args = append(args, "-load-pass-plugin", plugin.Path)
		}
	}
	return args
}

// planClang only replaces the plugins that a command loads. To add one would run its hooks twice in `clang … | opt …`.
func (l loader) planClang(c call) (result plan, err error) {
	result.Program = images.Bin + "/" + c.program
	for i, arg := range c.args {
		option, name, joined := strings.Cut(arg, "=")
		prefix := option + "="
		if !joined || option != "-fpass-plugin" && option != "-fplugin" {
			prefix, name = "", arg
			follows := i > 0 && c.args[i-1] == "-load" && arg != "-Xclang" || i > 1 && c.args[i-2] == "-load" && c.args[i-1] == "-Xclang"
			if !follows {
				result.Args = append(result.Args, arg)
				continue
			}
		}
		plugin, note, err := l.resolve(c, name)
		if err != nil {
			return plan{}, err
		}
		if note != "" {
			result.Notes = append(result.Notes, note)
		}
		result.unwatched = true
		if prefix == "" || !slices.Contains(result.Args, prefix+plugin.Path) || i > 0 && c.args[i-1] == "-Xclang" {
			result.Args = append(result.Args, prefix+plugin.Path)
		}
	}
	return result, nil
}
