package pass

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/toolchains"
)

// Choice is what the user asked to run.
type Choice struct {
	// Passes are the values of --pass, and In that of --in.
	Passes []string
	In     string
	// BuiltinOnly allows a pipeline with none of the source's passes in it.
	BuiltinOnly bool
	// HasOptions says that the program gets arguments, which may be a plugin's.
	HasOptions bool
	// Manager, unless it is empty, is the only one that may run the passes.
	Manager discover.Manager
}

// Plan is how a program runs the chosen passes.
type Plan struct {
	// Program is images.Opt, images.LLC or images.Clang.
	Program string
	// Args load the Libraries and name the passes.
	Args, Libraries []string
	// Passes are the user's own, or LLVM's if there are no others.
	Passes []Planned
	// These are the plugins' findings.
	SkipsOptnone, UsesTarget bool
	DebugFlag                string
	// Unregistered are the analyses that a pass asks for and no loaded plugin registers.
	Unregistered []string
	// Incomplete says that a plugin lacks an analysis or a function, which another part of its project may have.
	Incomplete bool
	// Mixed says that the pipeline has passes of LLVM's beside the user's.
	Mixed bool
	Notes []string
}

// Planned is a pass that is to run.
type Planned struct {
	discover.Pass
	// Library is empty for a pass of LLVM's.
	Library string
	// Hooked says that it has no name of its own, and Name is that of the standard pipeline that should hold it.
	Hooked bool
}

// Entries lists where the passes start.
func (p Plan) Entries() []debugger.Entry {
	entries := []debugger.Entry{}
	for _, pass := range p.Passes {
		for _, entry := range pass.Entries {
			if !slices.Contains(entries, entry) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// moduleOnly reports whether no pass is run for a single function.
func (p Plan) moduleOnly() bool {
	return !slices.ContainsFunc(p.Passes, func(pass Planned) bool { return pass.Hooked || pass.Level != discover.Module })
}

// planner holds what MakePlan has decided so far.
type planner struct {
	Catalogue
	Choice
	facts    images.Facts
	manager  discover.Manager
	pipeline []element
	plan     Plan
	used     []discover.Plugin
}

// MakePlan chooses the manager, the program and the passes.
func MakePlan(facts images.Facts, catalogue Catalogue, choice Choice) (Plan, error) {
	p := &planner{Catalogue: catalogue, Choice: choice, facts: facts}
	var err error
	if p.pipeline, err = parsePipeline(choice.Passes); err != nil {
		return Plan{}, err
	}
	if err := p.failure(func(plugin discover.Plugin) bool { return plugin.Given }); err != nil {
		return Plan{}, err
	}
	steps := []func() error{p.chooseManager, p.choosePasses, p.chooseProgram}
	if len(p.pipeline) == 0 {
		steps[0] = p.chooseUnasked
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return Plan{}, err
		}
	}
	p.summarise()
	return p.plan, nil
}

func (p *planner) choose(fits func(discover.Manager) bool) bool {
	managers := managersOf(p.facts)
	i := slices.IndexFunc(managers, func(m discover.Manager) bool { return cmp.Or(p.Manager, m) == m && fits(m) })
	if i >= 0 {
		p.manager = managers[i]
	}
	return i >= 0
}

func (p *planner) hasStandardPipeline() bool {
	return slices.ContainsFunc(names(p.pipeline), standardPipeline.MatchString)
}

func (p *planner) chooseManager() error {
	asked := namedPasses(p.pipeline)
	owns := func(m discover.Manager) bool { return len(p.named(m, asked...)) > 0 }
	knowsAll := func(m discover.Manager) bool { return len(p.unknown(m, asked)) == 0 }
	switch {
	case p.choose(func(m discover.Manager) bool { return owns(m) && knowsAll(m) }), p.choose(owns):
	case p.hasStandardPipeline() && p.choose(func(m discover.Manager) bool { return len(p.passes(m, true)) > 0 }):
	case p.BuiltinOnly && p.choose(knowsAll):
	case p.BuiltinOnly:
		return p.noSuchPass(managersOf(p.facts), p.unknown(managersOf(p.facts)[0], asked))
	case p.choose(knowsAll) && p.listing(managersOf(p.facts)...) != "" && p.LoadFailure() == nil:
		return fmt.Errorf("the pipeline %s would never run your pass; add it with --pass, or leave out SOURCE. The plugin has:\n%s",
			strings.Join(p.Passes, ","), p.listing(managersOf(p.facts)...))
	default:
		return p.noSuchPass(managersOf(p.facts), names(p.pipeline))
	}
	return nil
}

// chooseUnasked takes the source's only named pass, or else the standard pipeline that it hooks.
func (p *planner) chooseUnasked() error {
	named := func(m discover.Manager) []owned { return ofSource(p.passes(m, false)) }
	hooks := func(m discover.Manager) []owned { return ofSource(p.passes(m, true)) }
	if p.In == "clang" && !p.choose(func(m discover.Manager) bool { return m == discover.Frontend && len(named(m)) > 0 }) {
		return p.chooseForClang()
	}
	if p.manager == "" &&
		!p.choose(func(m discover.Manager) bool {
			return len(named(m)) > 0 && (m != discover.Legacy || p.facts.LegacyPasses)
		}) &&
		!p.choose(func(m discover.Manager) bool { return len(named(m))+len(hooks(m)) > 0 }) {
		return p.noSuchPass(managersOf(p.facts), nil)
	}
	switch passes := named(p.manager); {
	case len(passes) > 1:
		return fmt.Errorf("there are several passes; choose with --pass NAME:\n%s", p.listing(p.manager))
	case len(passes) == 1:
		p.pipeline = []element{{name: passes[0].Name}}
	default:
		p.pipeline = []element{{name: hooks(p.manager)[0].Name}}
		p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("the plugin names no pass and hooks the pipeline %s, so that is run", p.pipeline[0].name))
	}
	return nil
}

// chooseForClang takes the hooks, since clang runs no pass by name.
func (p *planner) chooseForClang() error {
	hooked := func(m discover.Manager) bool {
		_, can := toolchains.ClangManagerFlags(p.facts.Major(), m == discover.Legacy)
		return can && len(p.passes(m, true)) > 0
	}
	if !p.choose(hooked) {
		return cmp.Or(p.LoadFailure(), fmt.Errorf("clang %d would not run this pass: it runs only those that hook its pipeline, with registerPipelineStartEPCallback and its like, or up to clang %d with RegisterStandardPasses; leave out --in clang",
			p.facts.Major(), toolchains.LastLegacyClang))
	}
	p.pipeline = []element{{name: p.passes(p.manager, true)[0].Name}}
	return nil
}

func (p *planner) choosePasses() error {
	if unknown := p.unknown(p.manager, namedPasses(p.pipeline)); len(unknown) > 0 {
		return p.noSuchPass([]discover.Manager{p.manager}, unknown)
	}
	if err := p.clash(); err != nil && p.manager == discover.New {
		return err
	}
	var builtin []Planned
	for _, name := range names(p.pipeline) {
		passes := p.named(p.manager, name)
		if len(passes) > 1 {
			return fmt.Errorf("%s and %s both have a pass named %s; rename one, or give that plugin's own source", passes[0].plugin.Name, passes[1].plugin.Name, name)
		}
		hooked := standardPipeline.MatchString(name)
		if hooked {
			passes = p.passes(p.manager, true)
		} else if len(passes) == 0 {
			// LLVM's pass must not run in place of one that could not be loaded.
			if err := p.failure(func(plugin discover.Plugin) bool { return slices.Contains(plugin.Words, name) }); err != nil {
				return err
			}
			builtin = append(builtin, Planned{Pass: p.Builtin[p.manager][name]})
		}
		for _, pass := range passes {
			// A plugin that is loaded for a named pass hooks the pipeline in any case, and need not be held by it.
			if hooked && len(p.named(p.manager, namedPasses(p.pipeline)...)) > 0 {
				continue
			}
			if pass.Problem != "" {
				return errors.New(pass.Problem)
			}
			pass.Name = name
			p.used = append(p.used, pass.plugin)
			p.plan.Passes = append(p.plan.Passes, Planned{pass.Pass, pass.plugin.Path, hooked})
		}
	}
	if len(p.plan.Passes) == 0 {
		p.plan.Passes = builtin
	} else {
		p.plan.Mixed = len(builtin) > 0 || p.hasStandardPipeline()
	}
	return nil
}

func (p *planner) levelOf(name string) discover.Level {
	if passes := p.named(p.manager, name); len(passes) > 0 {
		return passes[0].Level
	}
	return p.Builtin[p.manager][name].Level
}

func (p *planner) chooseProgram() error {
	all := names(p.pipeline)
	machine := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return p.levelOf(name) != discover.Machine })
	needed := "opt"
	switch {
	case len(machine) > 0 && len(machine) < len(all):
		return fmt.Errorf("%s is a machine pass, which llc runs, and the others are for opt; run those first with -- -o FILE, and give that as the input", machine[0])
	case len(machine) > 0:
		needed = "llc"
	case p.manager == discover.Frontend || p.In == "clang" && len(namedPasses(p.pipeline)) == 0:
		needed = "clang"
	}
	if p.In != "" && p.In != needed {
		return fmt.Errorf("%s runs in %s, not in %s; leave out --in", all[0], needed, p.In)
	}
	p.plan.Program = filepath.Join(images.Bin, needed)
	modern := p.orderLibraries()
	switch {
	case needed == "clang":
		p.plan.Args = p.clangArgs(modern)
	case needed == "llc":
		p.plan.Args = append(p.loads(nil), "-run-pass="+strings.Join(all, ","))
	case p.manager == discover.New:
		p.plan.Args = append(p.loads(modern), "-passes="+newPipeline(p.pipeline, p.facts.Major(), p.levelOf))
	case !p.facts.LegacyPasses:
		return fmt.Errorf("this is a legacy pass, and the opt of LLVM %d runs none; LLVM %d is the last that does: use --toolchain llvm-%[2]d-packaged",
			p.facts.Major(), toolchains.LastLegacyMajor)
	default:
		p.plan.Args = slices.Concat(p.facts.LegacyFlags, p.loads(nil))
		for _, name := range all {
			p.plan.Args = append(p.plan.Args, legacyFlag(name))
		}
	}
	return nil
}

// orderLibraries fills in the plan's, and returns those that are plugins of the new manager, if that is the one in use.
func (p *planner) orderLibraries() (modern []string) {
	add := func(path string) {
		if !slices.Contains(p.plan.Libraries, path) {
			p.plan.Libraries = append(p.plan.Libraries, path)
		}
	}
	given := slices.DeleteFunc(slices.Clone(p.Plugins), func(plugin discover.Plugin) bool { return !plugin.Given })
	for _, plugin := range append(given, p.used...) {
		for _, library := range plugin.Needs {
			add(library.Path)
		}
		add(plugin.Path)
	}
	for _, path := range p.plan.Libraries {
		if p.manager == discover.New && slices.ContainsFunc(p.Plugins, func(plugin discover.Plugin) bool {
			return plugin.Path == path && plugin.Registered[discover.New] != nil
		}) {
			modern = append(modern, path)
		}
	}
	return modern
}

func (p *planner) loads(modern []string) (args []string) {
	for _, path := range p.plan.Libraries {
		// Before LLVM 15, only -load comes early enough for a plugin's options, or for a library that needs the plugin.
		if !slices.Contains(modern, path) || p.HasOptions || len(modern) < len(p.plan.Libraries) {
			args = append(args, "-load", path)
		}
	}
	for _, path := range modern {
		args = append(args, "-load-pass-plugin", path)
	}
	return args
}

func (p *planner) clangArgs(modern []string) (args []string) {
	for _, path := range p.plan.Libraries {
		args = append(args, "-Xclang", "-load", "-Xclang", path)
	}
	if p.manager == discover.Frontend {
		for _, name := range names(p.pipeline) {
			args = append(args, "-Xclang", "-add-plugin", "-Xclang", name)
		}
		return args
	}
	for _, path := range modern {
		args = append(args, "-fpass-plugin="+path)
	}
	flags, _ := toolchains.ClangManagerFlags(p.facts.Major(), p.manager == discover.Legacy)
	match := standardPipeline.FindStringSubmatch(p.pipeline[0].name)
	return slices.Concat(flags, args, []string{"-" + match[2] + match[3]})
}

func (p *planner) summarise() {
	var asks, provides []string
	for _, plugin := range p.used {
		p.plan.SkipsOptnone = p.plan.SkipsOptnone || plugin.Registered[p.manager].SkipsOptnone && !p.plan.moduleOnly()
		p.plan.UsesTarget = p.plan.UsesTarget || plugin.UsesTarget
		if p.plan.DebugFlag != "-g" {
			p.plan.DebugFlag = cmp.Or(plugin.DebugFlag, p.plan.DebugFlag)
		}
		asks = append(asks, plugin.Asks...)
	}
	for _, plugin := range p.Plugins {
		if plugin.Failure != "" {
			p.plan.Notes = append(p.plan.Notes, "left out, since "+plugin.Failure)
		}
		if slices.Contains(p.plan.Libraries, plugin.Path) {
			provides = append(provides, plugin.Provides...)
			if plugin.Undefined != "" {
				p.plan.Incomplete = true
				p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("nothing defines %s, so %s will fail if it calls that; add the file or library that does, or give its plugin with --load", plugin.Undefined, plugin.Name))
			}
		}
	}
	for _, class := range asks {
		if p.manager == discover.New && !slices.Contains(provides, class) && !slices.Contains(p.plan.Unregistered, class) {
			p.plan.Unregistered, p.plan.Incomplete = append(p.plan.Unregistered, class), true
		}
	}
}
