// Package input turns what a pass is to run on, IR or C or a whole compile_commands.json, into one module that opt reads.
package input

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

// Input is what a pass runs on.
type Input struct {
	// Units are linked into one module.
	Units []Unit
	// Flags go to the clang that compiles C and C++, after a unit's own.
	Flags []string
	// Notes say what was left out.
	Notes []string
}

// Unit is one file.
type Unit struct {
	Path string
	// Dir is where an entry of compile_commands.json is compiled, and Flags and Reads are the entry's. Dir is empty for other files.
	Dir          string
	Flags, Reads []string
}

func (u Unit) isSource() bool {
	return compile.IsCXX(u.Path) || compile.IsC(u.Path)
}

func suffix(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Find tells what the INPUT argument and the values of --input are.
func Find(dir string, names []string) (in Input, err error) {
	seen := map[string]bool{}
	for _, name := range names {
		path, info, err := compile.FindFile(dir, name)
		if err != nil {
			return in, err
		}
		units := []Unit{{Path: path}}
		switch {
		case info.Mode().IsRegular() && suffix(path) == ".json":
			if units, err = in.readDatabase(path); err != nil {
				return in, err
			}
		case suffix(path) == ".mir" && len(names) > 1:
			return in, fmt.Errorf("%s is machine IR, which cannot be linked with other inputs", compile.Nearby(dir, path))
		case !info.Mode().IsRegular() || !units[0].isSource() && !slices.Contains([]string{".ll", ".bc", ".mir"}, suffix(path)):
			return in, fmt.Errorf("%s is not an input: the last argument is a .ll, .bc, .mir, .c or .cpp file, or a %s", compile.Nearby(dir, path), DatabaseName)
		}
		for _, unit := range units {
			if !seen[unit.Path] {
				seen[unit.Path] = true
				in.Units = append(in.Units, unit)
			}
		}
	}
	return in, nil
}

// NeedsClang reports whether some of the input is C or C++.
func (in Input) NeedsClang() bool { return slices.ContainsFunc(in.Units, Unit.isSource) }

// Reads lists what a session must see to read the input.
func (in Input) Reads() (paths []string) {
	for _, unit := range in.Units {
		paths = slices.Concat(paths, session.WithNeighbours(unit.Path), unit.Reads)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
