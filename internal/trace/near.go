package trace

import (
	"cmp"
	"debug/elf"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/internal/session"
)

// suggestNames fills in Near for each name that no function in the program's modules has.
func (t *Trace) suggestNames(files *session.Files, modules []string) {
	var functions []string
	for _, target := range t.allTargets() {
		if target.Matched {
			continue
		}
		if functions == nil {
			functions = functionNames(files, modules)
		}
		target.Near = near(target.Name, functions)
	}
}

var plainName = regexp.MustCompile(`^(\w+::)*\w+$`)

// functionNames lists the qualified names of the functions that some ELF files define. It skips files that it cannot read.
func functionNames(files *session.Files, paths []string) []string {
	names := map[string]bool{}
	for _, path := range paths {
		file, err := files.Open(path)
		if err != nil {
			continue
		}
		binary, err := elf.NewFile(file)
		if err != nil {
			continue
		}
		// A binary may lack either table.
		static, _ := binary.Symbols()
		dynamic, _ := binary.DynamicSymbols()
		for _, symbol := range append(static, dynamic...) {
			if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Section != elf.SHN_UNDEF {
				names[demangle.Filter(symbol.Name, demangle.NoParams, demangle.NoTemplateParams)] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(names)), func(name string) bool { return !plainName.MatchString(name) })
}

// near returns up to six functions whose unqualified names are most like that of name, ignoring case.
func near(name string, functions []string) []string {
	wanted := unqualified(name)
	distances := map[string]int{}
	for _, function := range functions {
		have := unqualified(function)
		allowed := max(len(wanted), len(have)) * 2 / 5
		if max(len(wanted)-len(have), len(have)-len(wanted)) > allowed {
			continue
		}
		if distance := levenshtein.ComputeDistance(wanted, have); distance <= allowed {
			distances[function] = distance
		}
	}
	found := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(distances[a]-distances[b], len(a)-len(b), strings.Compare(a, b))
	})
	return found[:min(len(found), 6)]
}

func unqualified(name string) string { return strings.ToLower(name[strings.LastIndex(name, ":")+1:]) }
