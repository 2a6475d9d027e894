package discover

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/internal/debugger"
)

func (f Finder) open(path string) (*elf.File, error) {
	content, err := f.view().ReadFile(path, nil)
	if err != nil {
		return nil, err
	}
	return elf.NewFile(bytes.NewReader(content))
}

// symbols is a plugin's symbol table, with mangled names.
type symbols struct {
	file      *elf.File
	defined   []elf.Symbol
	undefined []string
	// places is nil until locate has read the line table.
	places map[uint64]place
}

type place struct {
	file string
	line int
}

func readSymbols(file *elf.File) *symbols {
	all, err := file.Symbols()
	if err != nil {
		all, _ = file.DynamicSymbols()
	}
	s := &symbols{file: file}
	for _, symbol := range all {
		if symbol.Section == elf.SHN_UNDEF {
			s.undefined = append(s.undefined, symbol.Name)
		} else {
			s.defined = append(s.defined, symbol)
		}
	}
	return s
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// uses reports whether the plugin calls a function elsewhere whose name has one of some parts.
func (s *symbols) uses(parts ...string) bool {
	return slices.ContainsFunc(s.undefined, func(name string) bool { return containsAny(name, parts) })
}

func (s *symbols) defines(parts ...string) bool {
	return slices.ContainsFunc(s.defined, func(symbol elf.Symbol) bool { return containsAny(symbol.Name, parts) })
}

func (s *symbols) mentions(parts ...string) bool { return s.uses(parts...) || s.defines(parts...) }

// match is a symbol that fits a pattern, with the pattern's groups.
type match struct {
	address uint64
	groups  []string
}

// matching demangles only the names that have a part, since a plugin has thousands.
func (s *symbols) matching(part string, pattern *regexp.Regexp) (matches []match) {
	for _, symbol := range s.defined {
		if !strings.Contains(symbol.Name, part) || strings.HasPrefix(symbol.Name, "_ZZ") {
			continue
		}
		if groups := pattern.FindStringSubmatch(demangle.Filter(symbol.Name)); groups != nil {
			matches = append(matches, match{symbol.Value, groups})
		}
	}
	return matches
}

func addresses(matches []match) (all []uint64) {
	for _, m := range matches {
		all = append(all, m.address)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// nameAt returns the mangled name at an address.
func (s *symbols) nameAt(address uint64) string {
	for _, symbol := range s.defined {
		if kind := elf.ST_TYPE(symbol.Info); symbol.Value == address && (kind == elf.STT_FUNC || kind == elf.STT_OBJECT) {
			return symbol.Name
		}
	}
	return ""
}

// locate describes functions in the words that a debugger takes.
func (s *symbols) locate(addresses []uint64) (entries []debugger.Entry) {
	if len(addresses) > 0 && s.places == nil {
		s.readPlaces()
	}
	for _, address := range addresses {
		entry := entryOf(s.nameAt(address), address)
		if at, ok := s.places[address]; ok && filepath.IsAbs(at.file) {
			entry.File, entry.Line, entry.AloneOnLine = at.file, at.line, true
			for other, there := range s.places {
				entry.AloneOnLine = entry.AloneOnLine && (other == address || there != at)
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

// entryOf leaves out the parameters, since gdb would look up their types in all of LLVM, which takes seconds.
func entryOf(symbol string, address uint64) debugger.Entry {
	return debugger.Entry{Address: address, Symbol: symbol, Function: demangle.Filter(symbol, demangle.NoParams)}
}

// readPlaces finds the line on which each function starts.
func (s *symbols) readPlaces() {
	s.places = map[uint64]place{}
	starts := map[uint64]bool{}
	for _, symbol := range s.defined {
		starts[symbol.Value] = starts[symbol.Value] || elf.ST_TYPE(symbol.Info) == elf.STT_FUNC
	}
	s.eachRow(func(address uint64, at place) {
		if starts[address] {
			starts[address] = false
			s.places[address] = at
		}
	})
}

// eachRow reads the line table, if there is one.
func (s *symbols) eachRow(visit func(address uint64, at place)) {
	data, err := s.file.DWARF()
	if err != nil {
		return
	}
	for units := data.Reader(); ; units.SkipChildren() {
		unit, _ := units.Next()
		if unit == nil {
			return
		}
		dir, _ := unit.Val(dwarf.AttrCompDir).(string)
		name, _ := unit.Val(dwarf.AttrName).(string)
		lines, _ := data.LineReader(unit)
		names := map[*dwarf.LineFile]string{}
		for row := new(dwarf.LineEntry); lines != nil && lines.Next(row) == nil; {
			if row.EndSequence || row.File == nil {
				continue
			}
			if names[row.File] == "" {
				names[row.File] = fullName(row.File.Name, dir, name)
			}
			visit(row.Address, place{names[row.File], row.Line})
		}
	}
}

// fullName makes a line table's file name absolute. In DWARF 5, Go joins the unit's directory even to an absolute name.
func fullName(file, unitDir, unitName string) string {
	switch {
	case filepath.IsAbs(unitName) && file == filepath.Join(unitDir, unitName):
		return unitName
	case filepath.IsAbs(file):
		return file
	}
	return filepath.Join(unitDir, file)
}

const maxCandidates = 200_000

var (
	nameLike  = regexp.MustCompile(`[\w.<>=;:+-]{1,80}\x00`)
	separator = regexp.MustCompile(`[-_.:]`)
)

// strings returns those of the plugin's string constants that could be names.
func (s *symbols) strings() []string {
	found := map[string]bool{}
	if section := s.file.Section(".rodata"); section != nil {
		data, _ := section.Data()
		for _, word := range nameLike.FindAll(data, maxCandidates) {
			found[string(word[:len(word)-1])] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// candidates are the names to offer a plugin's callbacks, which compare names in code.
func candidates(words []string) (names []string) {
	for _, word := range words {
		stems := []string{word}
		// The linker stores a string that ends another only once.
		for _, at := range separator.FindAllStringIndex(word, -1) {
			stems = append(stems, word[at[1]:])
		}
		for _, stem := range stems {
			// A callback may take the start of a name with parameters, and then fail on what it lacks.
			if stem != "" && strings.Count(stem, "<") == strings.Count(stem, ">") {
				names = append(names, stem, "require<"+stem+">", "print<"+stem+">")
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
