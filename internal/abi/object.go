package abi

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Object is what the dynamic loader sees of an ELF file.
type Object struct {
	// Path is where the file really is, and Found the path by which it was opened.
	Path, Found    string
	Class          elf.Class
	Machine        elf.Machine
	Program        bool
	Soname         string
	Needed         []string
	RPath, RunPath []string

	versions     []string
	versionNeeds []elf.DynamicVersionNeed
	symbols      []elf.Symbol
	// exports maps a name to its first definition in symbols, and next chains those of one name.
	exports map[string]int
	next    map[int]int
	imports []elf.Symbol
}

// Read reads an object's dynamic tables.
func Read(system System, path string) (*Object, error) {
	file, err := system.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	object, err := parse(file, nil)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	object.Found = path
	return object, nil
}

var errCutOff = errors.New("is cut off: its headers describe more than the file holds; copy or build it again")

// parse gives errors that complete a sentence which starts with the file's name.
func parse(file File, more func(*elf.File)) (object *Object, err error) {
	// debug/elf does not promise to survive damaged files.
	defer func() {
		if cause := recover(); cause != nil {
			object, err = nil, fmt.Errorf("is a damaged ELF file: %v", cause)
		}
	}()
	magic := make([]byte, 8)
	if n, _ := file.ReadAt(magic, 0); !bytes.HasPrefix(magic, []byte(elf.ELFMAG)) {
		return nil, fmt.Errorf("is not an ELF file%s", otherFormat(magic[:n]))
	}
	f, err := elf.NewFile(file)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errCutOff
	}
	if err != nil {
		return nil, fmt.Errorf("is a damaged ELF file: %w", err)
	}
	if err := checkLayout(f, uint64(file.Size)); err != nil {
		return nil, err
	}
	object = &Object{Path: file.Path, Class: f.Class, Machine: f.Machine, Program: f.Type == elf.ET_EXEC}
	if err := errors.Join(object.readDynamic(f), object.readSymbols(f)); err != nil {
		return nil, fmt.Errorf("is a damaged ELF file: %w", err)
	}
	if more != nil {
		more(f)
	}
	return object, nil
}

func otherFormat(magic []byte) string {
	for prefix, name := range map[string]string{
		"\xcf\xfa\xed\xfe": "a macOS binary", "\xca\xfe\xba\xbe": "a macOS binary", "MZ": "a Windows binary",
		"!<arch>": "a static library", "#!": "a script", "BC\xc0\xde": "LLVM bitcode",
	} {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return " but " + name
		}
	}
	return ""
}

func checkLayout(f *elf.File, size uint64) error {
	for _, segment := range f.Progs {
		if segment.Filesz > size || segment.Off > size-segment.Filesz {
			return errCutOff
		}
	}
	switch {
	case f.Type != elf.ET_DYN && f.Type != elf.ET_EXEC:
		return errors.New("is not linked; link it with -shared")
	case len(f.Sections) == 0:
		return errors.New("has no section headers, without which tcb cannot read its symbols")
	case f.SectionByType(elf.SHT_DYNAMIC) == nil || f.SectionByType(elf.SHT_DYNSYM) == nil:
		return errors.New("is linked statically, so it can neither load a plugin nor be one")
	}
	// Only debug information may be compressed. Anything else could unpack to any size.
	packed := func(s *elf.Section) bool {
		return s.Flags&elf.SHF_COMPRESSED != 0 || strings.HasPrefix(s.Name, ".zdebug")
	}
	for _, section := range f.Sections {
		table := slices.Contains([]elf.SectionType{elf.SHT_DYNAMIC, elf.SHT_DYNSYM, elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF, elf.SHT_GNU_VERNEED}, section.Type)
		if table && (packed(section) || int(section.Link) < len(f.Sections) && packed(f.Sections[section.Link])) {
			return errors.New("is a damaged ELF file: a table of the loader's is compressed")
		}
	}
	return nil
}

func (o *Object) readDynamic(f *elf.File) error {
	values := map[elf.DynTag][]string{}
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_NEEDED, elf.DT_RPATH, elf.DT_RUNPATH} {
		var err error
		if values[tag], err = f.DynString(tag); err != nil {
			return err
		}
	}
	list := func(tag elf.DynTag) []string {
		return strings.FieldsFunc(strings.Join(values[tag], ":"), func(r rune) bool { return r == ':' })
	}
	o.Soname, o.Needed, o.RunPath = strings.Join(values[elf.DT_SONAME], ""), values[elf.DT_NEEDED], list(elf.DT_RUNPATH)
	if len(o.RunPath) == 0 {
		o.RPath = list(elf.DT_RPATH)
	}
	flags, err := f.DynValue(elf.DT_FLAGS_1)
	o.Program = o.Program || len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
	return err
}

func (o *Object) readSymbols(f *elf.File) (err error) {
	if o.symbols, err = f.DynamicSymbols(); err != nil {
		return err
	}
	o.exports, o.next = make(map[string]int, len(o.symbols)), map[int]int{}
	for i, symbol := range o.symbols {
		switch bind := elf.ST_BIND(symbol.Info); {
		case bind == elf.STB_LOCAL:
		case symbol.Section != elf.SHN_UNDEF:
			if other, ok := o.exports[symbol.Name]; ok {
				o.next[i] = other
			}
			o.exports[symbol.Name] = i
		case bind != elf.STB_WEAK:
			o.imports = append(o.imports, symbol)
		}
	}
	if f.SectionByType(elf.SHT_GNU_VERSYM) == nil {
		return nil
	}
	if f.SectionByType(elf.SHT_GNU_VERNEED) != nil {
		if o.versionNeeds, err = f.DynamicVersionNeeds(); err != nil {
			return err
		}
	}
	if f.SectionByType(elf.SHT_GNU_VERDEF) != nil {
		versions, err := f.DynamicVersions()
		for _, version := range versions {
			o.versions = append(o.versions, version.Name)
		}
		return err
	}
	return nil
}

func (o *Object) defines(name string) bool {
	_, ok := o.exports[name]
	return ok
}

func (o *Object) uses(name string) bool {
	return slices.ContainsFunc(o.imports, func(s elf.Symbol) bool { return s.Name == name })
}

// satisfies follows glibc: a reference takes its own version, or a definition with none; one with no version takes the default.
func (o *Object) satisfies(reference elf.Symbol) bool {
	for i, ok := o.exports[reference.Name]; ok; i, ok = o.next[i] {
		definition := o.symbols[i]
		switch {
		case !definition.HasVersion || definition.VersionIndex.Index() <= 1:
			return true
		case reference.Version == "" && (!definition.VersionIndex.IsHidden() || definition.VersionIndex.Index() == 2):
			return true
		case reference.Version != "" && reference.Version == definition.Version:
			return true
		}
	}
	return false
}

// mentions reports whether any symbol's name has a part.
func (o *Object) mentions(part string) bool {
	return slices.ContainsFunc(o.symbols, func(s elf.Symbol) bool { return strings.Contains(s.Name, part) })
}
