package abi

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"path"
	"slices"
	"strings"
)

// Process is a model of glibc's loader: the objects that a program has, in the order of symbol lookup.
type Process struct {
	Objects []*Object
	// Missing holds the libraries that were not found.
	Missing []Need

	system  System
	ldCache map[string][]string
	byName  map[string]*Object
	loader  map[*Object]*Object
}

// Need is a library that an object asks for.
type Need struct {
	By   *Object
	Name string
}

// Load models the start of a program.
func Load(system System, program string) (*Process, error) {
	object, err := Read(system, program)
	if err != nil {
		return nil, err
	}
	// The kernel, unlike the loader, resolves links, so a program's $ORIGIN is where it really is.
	object.Found = object.Path
	p := &Process{system: system, ldCache: parseLDCache(readSmall(system, "/etc/ld.so.cache")), byName: map[string]*Object{}, loader: map[*Object]*Object{}}
	p.open(object, nil)
	return p, nil
}

// Library returns the object that answers to a needed name, or nil.
func (p *Process) Library(name string) *Object { return p.byName[name] }

// open adds an object and, breadth first, what it needs. It returns the objects that are new.
func (p *Process) open(object, by *Object) []*Object {
	first := len(p.Objects)
	p.add(object, by)
	for i := first; i < len(p.Objects); i++ {
		for _, name := range p.Objects[i].Needed {
			if p.byName[name] != nil {
				continue
			}
			if found := p.search(name, p.Objects[i]); found != nil {
				p.byName[name] = p.add(found, p.Objects[i])
			} else {
				p.Missing = append(p.Missing, Need{p.Objects[i], name})
			}
		}
	}
	return p.Objects[first:]
}

func (p *Process) add(object, by *Object) *Object {
	if i := slices.IndexFunc(p.Objects, func(o *Object) bool { return o.Path == object.Path }); i >= 0 {
		return p.Objects[i]
	}
	p.Objects, p.loader[object] = append(p.Objects, object), by
	if object.Soname != "" && p.byName[object.Soname] == nil {
		p.byName[object.Soname] = object
	}
	return object
}

func (p *Process) search(name string, by *Object) *Object {
	for _, candidate := range p.candidates(name, by) {
		if found, err := Read(p.system, candidate); err == nil && found.Class == by.Class && found.Machine == by.Machine {
			return found
		}
	}
	return nil
}

func (p *Process) candidates(name string, by *Object) []string {
	expand := func(text string, owner *Object) string {
		origin := path.Dir(owner.Found)
		return strings.NewReplacer("${ORIGIN}", origin, "$ORIGIN", origin).Replace(text)
	}
	if strings.Contains(name, "/") {
		return []string{expand(name, by)}
	}
	var paths []string
	in := func(dirs []string, owner *Object) {
		for _, dir := range dirs {
			paths = append(paths, expand(dir, owner)+"/"+name)
		}
	}
	for owner := by; owner != nil && len(by.RunPath) == 0; owner = p.loader[owner] {
		in(owner.RPath, owner)
	}
	in(strings.FieldsFunc(p.system.LibraryPath(), func(r rune) bool { return r == ':' || r == ';' }), p.Objects[0])
	in(by.RunPath, by)
	paths = append(paths, p.ldCache[name]...)
	triple := map[elf.Machine]string{elf.EM_X86_64: "x86_64-linux-gnu", elf.EM_AARCH64: "aarch64-linux-gnu"}[by.Machine]
	in([]string{"/lib/" + triple, "/usr/lib/" + triple, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}, by)
	return paths
}

func (p *Process) resolves(reference elf.Symbol) bool {
	return slices.ContainsFunc(p.Objects, func(o *Object) bool { return o.satisfies(reference) })
}

// parseLDCache reads the table that ldconfig writes: a header, then entries that point at two strings each.
func parseLDCache(data []byte) map[string][]string {
	const headerSize, entrySize = 48, 24
	start := bytes.Index(data, []byte("glibc-ld.so.cache1.1"))
	if start < 0 || len(data) < start+headerSize {
		return nil
	}
	data = data[start:]
	text := func(at []byte) string {
		value, _, _ := bytes.Cut(data[min(int(binary.LittleEndian.Uint32(at)), len(data)):], []byte{0})
		return string(value)
	}
	libraries := map[string][]string{}
	for i := range min(int(binary.LittleEndian.Uint32(data[20:])), (len(data)-headerSize)/entrySize) {
		entry := data[headerSize+i*entrySize:]
		libraries[text(entry[4:])] = append(libraries[text(entry[4:])], text(entry[8:]))
	}
	return libraries
}
