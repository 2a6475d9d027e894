package ir

import (
	"regexp"
	"slices"
	"strings"
)

// Cut is a way to make a module smaller. It asks of each place where it could cut, always in the same order, and cuts where the
// answer is yes. Its result may be invalid.
type Cut func(m Module, chosen func() bool) Module

// Cuts go from the coarsest to the finest.
var Cuts = []Cut{cutInitialisers, cutBodies, cutUnused, cutBlocks, cutInstructions, cutCases, cutBranches, joinBlocks, cutParameters, cutTypes, cutDecorations}

var (
	initialised = regexp.MustCompile(`^@` + name + ` = (?:[a-z_]+(?:\([^)]*\))? )*?(global|constant) `)
	linkage     = regexp.MustCompile(`\b(private|internal|available_externally|linkonce(_odr)?|weak(_odr)?|dso_local|hidden|protected) `)
	decoration  = regexp.MustCompile(`"[^"]*"| #\d+|, align \d+|\b(dso_local|noundef|(local_)?unnamed_addr) | (local_)?unnamed_addr\b`)
)

func cutInitialisers(m Module, chosen func() bool) Module {
	m = slices.Clone(m)
	for i, item := range m {
		match := initialised.FindStringSubmatch(item.Line)
		if match != nil && !strings.Contains(match[0], " external ") && chosen() {
			rest := item.Line[len(match[0]):]
			m[i].Line = item.Name + " = external " + match[1] + " " + rest[:lengthUntil(rest, endsType)]
		}
	}
	return m
}

// endsType finds the end of a type. A function's has a space before its parameters.
func endsType(rest string) bool {
	return rest[0] == ' ' && !strings.HasPrefix(rest, " (") && !strings.HasPrefix(rest, " addrspace(")
}

func cutBodies(m Module, chosen func() bool) Module {
	m = slices.Clone(m)
	for i, item := range m {
		if item.Blocks != nil && chosen() {
			start := strings.Index(item.Line, item.Name+"(")
			result := linkage.ReplaceAllString(strings.TrimPrefix(item.Line[:start], "define "), "")
			m[i] = Item{Name: item.Name, Line: "declare " + result + item.Line[start:item.endOfParameters()]}
		}
	}
	return m
}

// cutUnused removes what no function needs.
func cutUnused(m Module, chosen func() bool) Module {
	items, needed := m.ByName(), map[string]bool{}
	var pending []Item
	for _, item := range m {
		if item.Blocks != nil {
			needed[item.Name], pending = true, append(pending, item)
		}
	}
	for len(pending) > 0 {
		item := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		names := Names(item.String())
		// A comdat of the item's own name is not spelled out.
		if strings.Contains(item.Line, " comdat") {
			names = append(names, "$"+item.Name[1:])
		}
		for _, name := range names {
			if other, known := items[name]; known && !needed[name] {
				needed[name], pending = true, append(pending, other)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(m), func(item Item) bool { return !needed[item.Name] && chosen() })
}

// cutParameters makes a function's calls invalid if they have typed pointers, so it mostly serves for one that nothing calls.
func cutParameters(m Module, chosen func() bool) Module {
	m = slices.Clone(m)
	for i, item := range m {
		if item.Blocks == nil {
			continue
		}
		start, end := strings.Index(item.Line, item.Name+"(")+len(item.Name)+1, item.endOfParameters()-1
		renamed := map[string]string{}
		kept := slices.DeleteFunc(splitList(item.Line[start:end]), func(parameter string) bool {
			isChosen := chosen()
			if names := Names(parameter); isChosen && len(names) > 0 && strings.HasSuffix(parameter, " "+names[len(names)-1]) {
				renamed[names[len(names)-1]] = "undef"
			}
			return isChosen
		})
		if item.Line = item.Line[:start] + strings.Join(kept, ", ") + item.Line[end:]; len(renamed) > 0 {
			item = item.Map(func(line string) string { return Rename(line, renamed) })
		}
		m[i] = item
	}
	return m
}

// cutTypes replaces a field that names another struct by a byte, so that the other may no longer be needed.
func cutTypes(m Module, chosen func() bool) Module {
	m = slices.Clone(m)
	for i, item := range m {
		fields, isStruct := strings.CutPrefix(item.Line, item.Name+" = type { ")
		if !isStruct {
			continue
		}
		types := splitList(strings.TrimSuffix(fields, " }"))
		for field := range types {
			if strings.Contains(types[field], "%") && chosen() {
				types[field] = "i8"
			}
		}
		m[i].Line = item.Name + " = type { " + strings.Join(types, ", ") + " }"
	}
	return m
}

// cutDecorations removes attributes, alignments and metadata, from one line at a time.
func cutDecorations(m Module, chosen func() bool) Module {
	m = slices.Clone(m)
	for i, item := range m {
		if !strings.HasPrefix(item.Name, "@") {
			continue
		}
		m[i] = item.Map(func(line string) string {
			plain := decoration.ReplaceAllStringFunc(WithoutMetadata(line), func(found string) string {
				if found[0] == '"' {
					return found
				}
				return ""
			})
			if plain != line && chosen() {
				return plain
			}
			return line
		})
	}
	return m
}
