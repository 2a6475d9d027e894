package lit

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
)

// onlyPlugin is the value of %plugin. It is no file: the wrappers put the plugin in its place.
const onlyPlugin = workDir + "/plugin.so"

// loader decides which plugins a test's commands load.
type loader struct {
	facts   images.Facts
	plugins []discover.Plugin
	// unnamed says that the source is C++ files, whose library has no name but the one that tcb gave it.
	unnamed bool
	// exists reports whether the session has a file.
	exists func(path string) bool
}

func (l loader) those(fit func(discover.Plugin) bool) []discover.Plugin {
	return slices.DeleteFunc(slices.Clone(l.plugins), func(p discover.Plugin) bool { return !fit(p) })
}

// own returns the source's plugins, without the plain libraries that a project builds beside them.
func (l loader) own() []discover.Plugin {
	all := l.those(func(p discover.Plugin) bool { return !p.Given && p.Failure == "" })
	registering := slices.DeleteFunc(slices.Clone(all), func(p discover.Plugin) bool {
		legacy := p.Registered[discover.Legacy]
		return p.Registered[discover.New] == nil && p.Registered[discover.Frontend] == nil && (legacy == nil || len(legacy.Passes) == 0 && legacy.Hook == nil)
	})
	if len(registering) == 0 {
		return all
	}
	return registering
}

// failure returns why some of the plugins cannot be loaded, or nil.
func (l loader) failure() error { return pass.Catalogue{Plugins: l.plugins}.LoadFailure() }

// check fails if no test could load the pass. Of a project with several plugins, the others can still be tested.
func (l loader) check() (notes []string, err error) {
	for _, p := range l.plugins {
		if p.Failure != "" && (p.Given || len(l.own()) == 0) {
			return nil, l.failure()
		} else if p.Failure != "" {
			notes = append(notes, "left out, since "+p.Failure)
		}
	}
	return notes, nil
}

func namesOf(plugins []discover.Plugin) string {
	var names []string
	for _, p := range plugins {
		names = append(names, p.Name)
	}
	return strings.Join(names, ", ")
}

// stem is a library's name without what build systems and platforms add to it.
func stem(path string) string {
	name, _, _ := strings.Cut(strings.ToLower(filepath.Base(path)), ".")
	return strings.TrimPrefix(strings.TrimPrefix(name, "lib"), "llvm")
}

// sharedEnd counts the components at the end of two paths that are the same.
func sharedEnd(a, b string) (count int) {
	for filepath.Base(a) == filepath.Base(b) && a != filepath.Dir(a) && b != filepath.Dir(b) {
		a, b, count = filepath.Dir(a), filepath.Dir(b), count+1
	}
	return count
}

// namesakes returns the plugins that a path most probably means.
func (l loader) namesakes(path string) (best []discover.Plugin) {
	most := 0
	for _, p := range l.those(func(p discover.Plugin) bool { return stem(p.Name) == stem(path) }) {
		if shared := max(sharedEnd(path, p.Path), sharedEnd(path, p.Built)); shared > most {
			best, most = []discover.Plugin{p}, shared
		} else if shared == most {
			best = append(best, p)
		}
	}
	return best
}

// resolve returns the plugin to load in place of a library that a RUN line names. A file of the user's is never loaded unless
// the command line names it, since it may be a stale build. A library of the toolchain's, or one that the test made, stays as it is.
func (l loader) resolve(c call, name string) (plugin discover.Plugin, note string, err error) {
	path := filepath.Clean(c.abs(name))
	matches := l.namesakes(path)
	switch {
	case path == onlyPlugin:
		matches, name = l.own(), "%plugin"
	// A file that the test made is named after %t, and so after the test.
	case (len(matches) == 0 || strings.Contains(filepath.Base(path), ".tmp")) && session.InImage(path) && l.exists(path):
		plugin.Path = path
		return plugin, "", nil
	case len(matches) > 0:
	case l.unnamed:
		matches = l.own()
		note = fmt.Sprintf("the tests load %s, so they get the plugin that tcb built in its place; if it is another plugin, give it with --load", filepath.Base(name))
	default:
		return plugin, "", fmt.Errorf("the test loads %s, which is none of the libraries that tcb built (%s); correct the name, or give that plugin with --load", name, namesOf(l.plugins))
	}
	switch {
	case len(matches) > 1:
		return plugin, "", fmt.Errorf("%s could be any of %s; name one, as in %%shlibdir/%s", name, namesOf(matches), matches[0].Name)
	case matches[0].Failure != "":
		return plugin, "", errors.New(matches[0].Failure)
	}
	return matches[0], note, nil
}
