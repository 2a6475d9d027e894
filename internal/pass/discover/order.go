package discover

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/pass/compile"
)

// linkage is what a library offers others, and what it wants from them.
type linkage struct {
	defines, wants map[string]bool
	linked         []string
}

func (f Finder) readLinkage(path string) linkage {
	l := linkage{defines: map[string]bool{}, wants: map[string]bool{}}
	file, err := f.open(path)
	if err != nil {
		return l
	}
	l.linked, _ = file.ImportedLibraries()
	symbols, _ := file.DynamicSymbols()
	for _, s := range symbols {
		strong := elf.ST_BIND(s.Info) == elf.STB_GLOBAL
		switch {
		case s.Section == elf.SHN_UNDEF:
			l.wants[s.Name] = strong && s.Library == ""
		// Every plugin has its own weak copies of LLVM's and the standard library's inline functions.
		case strong || !strings.Contains(s.Name, "4llvm") && !strings.Contains(s.Name, "St"):
			l.defines[s.Name] = true
		}
	}
	return l
}

func (f Finder) order(plugins []Plugin) {
	if len(plugins) < 2 {
		return
	}
	linkages := make([]linkage, len(plugins))
	for i, plugin := range plugins {
		linkages[i] = f.readLinkage(plugin.Path)
	}
	setNeeds(plugins, linkages)
}

// setNeeds orders the libraries that each plugin uses, linked or not. Those of --load come first, for every plugin after them.
func setNeeds(plugins []Plugin, linkages []linkage) {
	providers := map[string][]int{}
	for i, l := range linkages {
		for name := range l.defines {
			providers[name] = append(providers[name], i)
		}
	}
	direct := make([][]int, len(plugins))
	for i, l := range linkages {
		for j, other := range plugins {
			if other.Given && j < i || slices.Contains(l.linked, filepath.Base(other.Name)) && isNearest(plugins, i, j) {
				direct[i] = append(direct[i], j)
			}
		}
		known := len(direct[i])
		for name, wanted := range l.wants {
			if all := providers[name]; wanted && len(all) > 0 && !slices.ContainsFunc(all, func(j int) bool { return slices.Contains(direct[i][:known], j) }) {
				direct[i] = append(direct[i], all[0])
			}
		}
		slices.Sort(direct[i])
		direct[i] = slices.Compact(direct[i])
	}
	for i := range plugins {
		visited := map[int]bool{i: true}
		var needs []compile.Library
		var visit func(int)
		visit = func(from int) {
			for _, j := range direct[from] {
				if !visited[j] {
					visited[j] = true
					visit(j)
					needs = append(needs, plugins[j].Library)
				}
			}
		}
		visit(i)
		plugins[i].Needs = needs
	}
}

// isNearest reports whether, of several libraries of one name, the loader would give a plugin this one.
func isNearest(plugins []Plugin, plugin, library int) bool {
	beside := filepath.Join(filepath.Dir(plugins[plugin].Path), filepath.Base(plugins[library].Name))
	return plugins[library].Path == beside || !slices.ContainsFunc(plugins, func(p Plugin) bool { return p.Path == beside })
}
