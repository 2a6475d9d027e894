package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/discover"
)

// Catalogue is the passes that a job can choose from.
type Catalogue struct {
	Plugins []discover.Plugin
	// Builtin holds those of the asked names that are LLVM's own.
	Builtin map[discover.Manager]map[string]discover.Pass
	// Clash is the compile.Result's.
	Clash []string
}

// owned is a pass of a plugin.
type owned struct {
	discover.Pass
	plugin discover.Plugin
}

// FirstNewByDefault is the first LLVM whose opt uses the new manager unless it is told otherwise.
const FirstNewByDefault = 13

// managersOf lists a toolchain's managers, opt's default first.
func managersOf(facts images.Facts) []discover.Manager {
	if facts.LegacyPasses && facts.Major() < FirstNewByDefault {
		return []discover.Manager{discover.Legacy, discover.New, discover.Frontend}
	}
	return []discover.Manager{discover.New, discover.Legacy, discover.Frontend}
}

// passes lists what the plugins have for a manager, either by name or as hooks.
func (c Catalogue) passes(manager discover.Manager, hooks bool) (all []owned) {
	for _, plugin := range c.Plugins {
		switch registered := plugin.Registered[manager]; {
		case registered == nil:
		case hooks && registered.Hook != nil:
			all = append(all, owned{*registered.Hook, plugin})
		case !hooks:
			for _, pass := range registered.Passes {
				all = append(all, owned{pass, plugin})
			}
		}
	}
	return all
}

func (c Catalogue) named(manager discover.Manager, names ...string) []owned {
	return slices.DeleteFunc(c.passes(manager, false), func(pass owned) bool { return !slices.Contains(names, pass.Name) })
}

// ofSource leaves out the passes of the plugins that --load names.
func ofSource(passes []owned) []owned {
	return slices.DeleteFunc(passes, func(pass owned) bool { return pass.plugin.Given })
}

// unknown returns those of some names that a manager has neither from a plugin nor from LLVM.
func (c Catalogue) unknown(manager discover.Manager, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, builtin := c.Builtin[manager][name]
		return builtin || len(c.named(manager, name)) > 0
	})
}

// resolve looks for the names that the plugins have not shown by themselves, among LLVM's passes and then by asking the plugins.
// It stops at the first manager that has them all, since each probe costs a compile at its first use.
func (c *Catalogue) resolve(ctx context.Context, finder discover.Finder, names []string, builtinOnly bool) (err error) {
	managers := managersOf(finder.Session.Image.Manifest.Facts)[:2]
	for _, fits := range []func(discover.Manager) bool{
		func(m discover.Manager) bool { return len(c.named(m, names...)) > 0 },
		func(m discover.Manager) bool {
			return !builtinOnly && slices.ContainsFunc(c.Plugins, func(p discover.Plugin) bool { return p.Registered[m] != nil })
		},
	} {
		if slices.ContainsFunc(managers, fits) {
			managers = slices.DeleteFunc(managers, func(m discover.Manager) bool { return !fits(m) })
		}
	}
	c.Builtin = map[discover.Manager]map[string]discover.Pass{}
	for _, manager := range managers {
		if len(c.unknown(manager, names)) == 0 || len(c.named(discover.Frontend, names...)) > 0 {
			return nil
		}
		if c.Builtin[manager], err = finder.Builtin(ctx, manager, c.unknown(manager, names)); err != nil {
			return err
		}
		missing := c.unknown(manager, names)
		for i, plugin := range c.Plugins {
			if registered := plugin.Registered[discover.New]; manager == discover.New && len(missing) > 0 && registered != nil && registered.Parses {
				if err := finder.Ask(ctx, &c.Plugins[i], missing); err != nil {
					return err
				}
			}
		}
		if len(c.unknown(manager, names)) == 0 {
			return nil
		}
	}
	return nil
}

// failure returns why the plugins that cannot be loaded cannot, or nil.
func (c Catalogue) failure(counts func(discover.Plugin) bool) (err error) {
	for _, plugin := range c.Plugins {
		if plugin.Failure != "" && counts(plugin) {
			err = errors.Join(err, errors.New(plugin.Failure))
		}
	}
	return err
}

// LoadFailure is the failure of all the plugins.
func (c Catalogue) LoadFailure() error { return c.failure(func(discover.Plugin) bool { return true }) }

// listing describes the plugins' named passes, one a line.
func (c Catalogue) listing(managers ...discover.Manager) string {
	var lines []string
	for _, manager := range managers {
		for _, pass := range c.passes(manager, false) {
			kind := string(pass.Level) + " pass"
			switch manager {
			case discover.Legacy:
				kind = "legacy " + kind
			case discover.Frontend:
				kind = "clang plugin"
			}
			lines = append(lines, fmt.Sprintf("  %-24s %s in %s", pass.Name, kind, pass.plugin.Name))
		}
		for _, plugin := range c.Plugins {
			if registered := plugin.Registered[manager]; registered != nil {
				for _, pattern := range registered.Patterns {
					lines = append(lines, fmt.Sprintf("  %-24s pass with parameters in %s", pattern, plugin.Name))
				}
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (c Catalogue) clash() error {
	if len(c.Clash) == 0 {
		return nil
	}
	return fmt.Errorf("%s each define llvmGetPassPluginInfo, and a plugin can have only one; register all passes in one of them, or build each with tcb pass build and give the others with --load",
		strings.Join(c.Clash, " and "))
}

// noSuchPass explains why nothing can be run. names are those that were asked for, if any were.
func (c Catalogue) noSuchPass(managers []discover.Manager, names []string) error {
	if err := errors.Join(c.LoadFailure(), c.clash()); err != nil {
		return err
	}
	var hooks, parses bool
	var patterns []string
	for _, plugin := range c.Plugins {
		for _, registered := range plugin.Registered {
			hooks, parses, patterns = hooks || registered.Hook != nil, parses || registered.Parses, append(patterns, registered.Patterns...)
		}
	}
	asked, known := strings.Join(names, " or "), c.listing(managers...)
	switch {
	case len(c.Plugins) == 0:
		return fmt.Errorf("LLVM has no pass named %s; for a pass of your own, give its SOURCE before the input", asked)
	case asked != "" && known != "":
		return fmt.Errorf("no pass is named %s; the plugin has:\n%s", asked, known)
	case asked != "" && hooks:
		return fmt.Errorf("the plugin has no pass named %s; its passes have no names and run in a standard pipeline, so leave out --pass, or add one such as --pass 'default<O2>'", asked)
	case len(patterns) > 0:
		return fmt.Errorf("the plugin's pass takes parameters; give them, as in: --pass '%s'", patterns[0])
	case asked != "" && parses:
		return fmt.Errorf("no pass is named %s; the plugin's callbacks do not accept that", asked)
	case parses:
		return errors.New("the plugin accepts a pass name that is not among its strings, as after an optimised build; give it with --pass NAME")
	}
	return errors.New("the plugin registers no pass: it needs a static llvm::RegisterPass<T>, or an extern \"C\" llvmGetPassPluginInfo()")
}
