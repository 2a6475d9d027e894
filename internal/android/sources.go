package android

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// Mapping says that the sources which were compiled under From are now under To.
type Mapping struct{ From, To string }

// ParseMapping reads FROM=TO.
func ParseMapping(text string) (Mapping, error) {
	from, to, _ := strings.Cut(text, "=")
	if from == "" || to == "" {
		return Mapping{}, fmt.Errorf("--source-map takes FROM=TO, as in /build/src=., not %q", text)
	}
	return Mapping{path.Clean(from), to}, nil
}

func (m Mapping) apply(name string) (string, bool) {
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
func locate(name string, mappings []Mapping) (string, bool) {
	for _, m := range mappings {
		if mapped, ok := m.apply(name); ok && isFile(mapped) {
			return mapped, true
		}
	}
	return name, path.IsAbs(name) && isFile(name)
}

// deriveMappings adds to some mappings those that lead from a binary's units to the project's files.
func deriveMappings(mappings []Mapping, units []string, byName map[string][]string) []Mapping {
	units = slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
		_, ok := locate(unit, mappings)
		return ok
	})
	votes := map[Mapping]int{}
	for _, unit := range units {
		for _, local := range byName[path.Base(unit)] {
			votes[between(unit, local)]++
		}
	}
	candidates := slices.SortedFunc(maps.Keys(votes), func(a, b Mapping) int {
		return cmp.Or(votes[b]-votes[a], len(a.From)-len(b.From), len(a.To)-len(b.To), cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From))
	})
	for _, m := range candidates {
		if len(units) == 0 {
			break
		}
		var under, there int
		rest := slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
			mapped, ok := m.apply(unit)
			if ok {
				under++
			}
			if ok = ok && slices.Contains(byName[path.Base(mapped)], mapped); ok {
				there++
			}
			return ok
		})
		// A library of someone else's may well share a file name or two with the project.
		if 2*there > under {
			mappings, units = append(mappings, m), rest
		}
	}
	return mappings
}

// between is the mapping that is left when the common end of two paths is cut off.
func between(from, to string) Mapping {
	for path.Base(from) == path.Base(to) && from != "/" && from != "." && to != "/" {
		from, to = path.Dir(from), path.Dir(to)
	}
	return Mapping{from, to}
}
