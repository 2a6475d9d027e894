package android

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/project"
)

// applyMapping returns the local path for a compiled file, and whether the mapping covers the file.
func applyMapping(m project.Mapping, name string) (string, bool) {
	if m.From == "." {
		return path.Join(m.To, name), !path.IsAbs(name)
	}
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(m.From, "/")+"/")
	return path.Join(m.To, rest), ok
}

// compiledFiles lists the sources that a binary's DWARF names: each unit's main file, and all files. Damaged DWARF gives fewer.
func compiledFiles(binary string) (units []string, all map[string]bool) {
	all = map[string]bool{}
	file, err := elf.Open(binary)
	if err != nil {
		return nil, all
	}
	defer file.Close()
	data, err := file.DWARF()
	if err != nil {
		return nil, all
	}
	for entries := data.Reader(); ; entries.SkipChildren() {
		unit, err := entries.Next()
		if unit == nil || err != nil {
			return units, all
		}
		dir, _ := unit.Val(dwarf.AttrCompDir).(string)
		name, _ := unit.Val(dwarf.AttrName).(string)
		if table, _ := data.LineReader(unit); table != nil {
			for _, file := range table.Files() {
				if file != nil {
					// A unit with split DWARF has no name of its own.
					name = cmp.Or(name, file.Name)
					all[absolute(dir, file.Name)] = true
				}
			}
		}
		if name != "" {
			units = append(units, absolute(dir, name))
		}
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// locate finds a compiled file on the host.
func locate(name string, mappings []project.Mapping) (string, bool) {
	for _, m := range mappings {
		if mapped, ok := applyMapping(m, name); ok && isFile(mapped) {
			return mapped, true
		}
	}
	return name, path.IsAbs(name) && isFile(name)
}

// deriveMappings appends the mappings that lead from a binary's compile units to the project's files.
func deriveMappings(mappings []project.Mapping, units []string, byName map[string][]string) []project.Mapping {
	units = slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
		_, ok := locate(unit, mappings)
		return ok
	})
	votes := map[project.Mapping]int{}
	for _, unit := range units {
		for _, local := range byName[path.Base(unit)] {
			votes[between(unit, local)]++
		}
	}
	candidates := slices.SortedFunc(maps.Keys(votes), func(a, b project.Mapping) int {
		return cmp.Or(votes[b]-votes[a], len(a.From)-len(b.From), len(a.To)-len(b.To), cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From))
	})
	for _, m := range candidates {
		if len(units) == 0 {
			break
		}
		var under, there int
		rest := slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
			mapped, ok := applyMapping(m, unit)
			if ok {
				under++
			}
			ok = ok && slices.Contains(byName[path.Base(mapped)], mapped)
			if ok {
				there++
			}
			return ok
		})
		// A third-party library may share a few file names with the project, so most files under the prefix must exist.
		if 2*there > under {
			mappings, units = append(mappings, m), rest
		}
	}
	return mappings
}

// between returns the mapping that remains after removing the common suffix of two paths.
func between(from, to string) project.Mapping {
	for path.Base(from) == path.Base(to) && from != "/" && from != "." && to != "/" {
		from, to = path.Dir(from), path.Dir(to)
	}
	return project.Mapping{From: from, To: to}
}
