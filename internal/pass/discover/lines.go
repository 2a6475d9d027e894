package discover

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
)

// Place is a line of the user's own source. A plugin without debug information gives only the Function.
type Place struct {
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Function string `json:"function"`
}

type row struct {
	address uint64
	place
}

// Lines tells the user's code in a plugin from what it has of LLVM's and the C++ library's headers.
type Lines struct {
	// Both are sorted by address. The rows are those in the user's files.
	functions []elf.Symbol
	rows      []row
}

// Lines reads a plugin's line table.
func (f Finder) Lines(library string) (*Lines, error) {
	file, err := f.open(library)
	if err != nil {
		return nil, err
	}
	s, l := readSymbols(file), &Lines{}
	l.functions = slices.DeleteFunc(s.defined, func(symbol elf.Symbol) bool { return elf.ST_TYPE(symbol.Info) != elf.STT_FUNC || symbol.Size == 0 })
	slices.SortFunc(l.functions, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	s.eachRow(func(address uint64, at place) {
		// The linker leaves the rows of the functions that it drops.
		if _, isCode := l.functionAt(address); isCode && at.line > 0 && !isLibrarySource(at.file) {
			l.rows = append(l.rows, row{address, at})
		}
	})
	slices.SortStableFunc(l.rows, func(a, b row) int { return cmp.Compare(a.address, b.address) })
	return l, nil
}

func isLibrarySource(path string) bool {
	return slices.ContainsFunc([]string{images.Prefix, "/usr/include", "/usr/lib", "/usr/bin", "/lib", session.Tools}, func(dir string) bool { return session.Within(path, dir) })
}

func (l *Lines) functionAt(address uint64) (elf.Symbol, bool) {
	i := sort.Search(len(l.functions), func(i int) bool { return l.functions[i].Value > address }) - 1
	if i < 0 || address >= l.functions[i].Value+l.functions[i].Size {
		return elf.Symbol{}, false
	}
	return l.functions[i], true
}

// Starts returns the addresses at which the code of the user's lines starts.
func (l *Lines) Starts() (addresses []uint64) {
	for _, r := range l.rows {
		addresses = append(addresses, r.address)
	}
	return slices.Compact(addresses)
}

// At fails for code that is not the user's. Code that was inlined from a header counts as the user's line before it.
func (l *Lines) At(address uint64) (Place, bool) {
	function, found := l.functionAt(address)
	name := strings.ReplaceAll(demangle.Filter(function.Name, demangle.NoParams), "(anonymous namespace)::", "")
	if len(l.rows) == 0 {
		return Place{Function: name}, found && !strings.HasPrefix(name, "llvm::") && !strings.HasPrefix(name, "std::")
	}
	i := sort.Search(len(l.rows), func(i int) bool { return l.rows[i].address > address }) - 1
	if !found || i < 0 || l.rows[i].address < function.Value {
		return Place{}, false
	}
	return Place{l.rows[i].file, l.rows[i].line, name}, true
}
