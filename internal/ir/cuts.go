package ir

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Cut is a way to make a module smaller. It asks of each place where it could cut, always in the same order, and cuts where the
// answer is yes. Its result may be invalid.
type Cut func(m Module, chosen func() bool) Module

// Cuts go from the coarsest to the finest.
var Cuts = []Cut{cutInitialisers, cutBodies, cutUnused, cutBlocks, cutInstructions, cutBranches, joinBlocks, cutDecorations}

var (
	initialised = regexp.MustCompile(`^@` + name + ` = (?:[a-z_]+(?:\([^)]*\))? )*?(global|constant) `)
	linkage     = regexp.MustCompile(`\b(private|internal|available_externally|linkonce(_odr)?|weak(_odr)?|dso_local|hidden|protected) `)
	decoration  = regexp.MustCompile(`"[^"]*"| #\d+|, align \d+|\b(dso_local|noundef|(local_)?unnamed_addr) | (local_)?unnamed_addr\b`)
	phi         = regexp.MustCompile(`^%` + name + ` = phi `)
	incoming    = regexp.MustCompile(`,? \[ (?:[^\[\]]|\[[^\[\]]*\])*?, %(` + name + `) \]`)
)

func cutInitialisers(m Module, chosen func() bool) Module {
	m = slices.Clone(m)
	for i, item := range m {
		match := initialised.FindStringSubmatch(item.Line)
		if match != nil && !strings.Contains(match[0], " external ") && chosen() {
			rest := item.Line[len(match[0]):]
			m[i].Line = item.Name + " = external " + match[1] + " " + rest[:typeLength(rest)]
		}
	}
	return m
}

// typeLength measures the type at the start of a text. A function's has a space before its parameters.
func typeLength(text string) (length int) {
	for length < len(text) && (text[length] != ' ' || strings.HasPrefix(text[length:], " (") || strings.HasPrefix(text[length:], " addrspace(")) {
		switch text[length] {
		case '(', '[', '{', '<':
			length += Balanced(text[length:])
		case '"':
			length += strings.IndexByte(text[length+1:], '"') + 2
		default:
			length++
		}
	}
	return length
}

func cutBodies(m Module, chosen func() bool) Module {
	m = slices.Clone(m)
	for i, item := range m {
		if item.Blocks != nil && chosen() {
			start := strings.Index(item.Line, item.Name+"(")
			result := linkage.ReplaceAllString(strings.TrimPrefix(item.Line[:start], "define "), "")
			m[i] = Item{Name: item.Name, Line: "declare " + result + item.Line[start:item.EndOfParameters()]}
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

// inFunctions changes each function's blocks. The change gets a copy, and adds to renamed what is to stand for the values that it removes.
func inFunctions(m Module, change func(blocks []Block, renamed map[string]string) []Block) Module {
	m = slices.Clone(m)
	for i, item := range m {
		if item.Blocks == nil {
			continue
		}
		renamed := map[string]string{}
		m[i].Blocks = change(item.Map(func(line string) string { return line }).Blocks, renamed)
		if len(renamed) > 0 {
			m[i] = m[i].Map(func(line string) string { return Rename(line, renamed) })
		}
	}
	return m
}

// An operand is always written after its type, so undef can take any value's place.
func forget(renamed map[string]string, instructions ...string) {
	for _, instruction := range instructions {
		if result := Result(instruction); result != "" {
			renamed[result] = "undef"
		}
	}
}

// branch ends a block with a jump, or with unreachable if there is no label.
func (b *Block) branch(renamed map[string]string, labels ...string) {
	last := len(b.Instructions) - 1
	forget(renamed, b.Instructions[last])
	b.Instructions[last] = "unreachable"
	if len(labels) > 0 {
		b.Instructions[last] = "br label %" + labels[0]
	}
}

// mendPhis leaves each phi with one value for each edge that remains.
func mendPhis(blocks []Block, renamed map[string]string) []Block {
	edges := map[[2]string]int{}
	for _, block := range blocks {
		for _, instruction := range block.Instructions[max(0, len(block.Instructions)-1):] {
			for _, match := range successor.FindAllStringSubmatch(instruction, -1) {
				edges[[2]string{block.Label, match[1]}]++
			}
		}
	}
	for b, block := range blocks {
		for i, instruction := range block.Instructions {
			if !phi.MatchString(instruction) {
				continue
			}
			var kept []string
			taken := map[string]int{}
			matches := incoming.FindAllStringSubmatch(instruction, -1)
			for _, match := range matches {
				if taken[match[1]]++; taken[match[1]] <= edges[[2]string{match[1], block.Label}] {
					kept = append(kept, strings.TrimPrefix(match[0], ","))
				}
			}
			if len(kept) == 0 {
				forget(renamed, instruction)
				block.Instructions[i] = ""
			} else if len(kept) < len(matches) {
				block.Instructions[i] = instruction[:strings.Index(instruction, matches[0][0])] + strings.Join(kept, ",")
			}
		}
		blocks[b].Instructions = slices.DeleteFunc(block.Instructions, func(instruction string) bool { return instruction == "" })
	}
	return blocks
}

// cutBlocks keeps the entry, and the blocks that nothing leads to any more, since most passes still visit those.
func cutBlocks(m Module, chosen func() bool) Module {
	return inFunctions(m, func(blocks []Block, renamed map[string]string) []Block {
		gone := map[string]bool{}
		for _, block := range blocks[min(1, len(blocks)):] {
			if chosen() {
				gone[block.Label] = true
				forget(renamed, block.Instructions...)
			}
		}
		if len(gone) == 0 {
			return blocks
		}
		blocks = slices.DeleteFunc(blocks, func(block Block) bool { return gone[block.Label] })
		for i := range blocks {
			all := blocks[i].Successors()
			if left := slices.DeleteFunc(slices.Clone(all), func(label string) bool { return gone[label] }); len(left) < len(all) {
				blocks[i].branch(renamed, left...)
			}
		}
		return mendPhis(blocks, renamed)
	})
}

func cutInstructions(m Module, chosen func() bool) Module {
	return inFunctions(m, func(blocks []Block, renamed map[string]string) []Block {
		for b, block := range blocks {
			blocks[b].Instructions = nil
			for i, instruction := range block.Instructions {
				if i < len(block.Instructions)-1 && chosen() {
					forget(renamed, instruction)
				} else {
					blocks[b].Instructions = append(blocks[b].Instructions, instruction)
				}
			}
		}
		return blocks
	})
}

// cutBranches turns a block's choice of successors into a jump to the first, or to the last.
func cutBranches(m Module, chosen func() bool) Module {
	return inFunctions(m, func(blocks []Block, renamed map[string]string) []Block {
		for i, block := range blocks {
			if labels := block.Successors(); len(labels) > 1 {
				if first, last := chosen(), chosen(); first {
					blocks[i].branch(renamed, labels...)
				} else if last {
					blocks[i].branch(renamed, labels[len(labels)-1])
				}
			}
		}
		return mendPhis(blocks, renamed)
	})
}

// joinBlocks puts a block in place of the last instruction of the one before it.
func joinBlocks(m Module, chosen func() bool) Module {
	return inFunctions(m, func(blocks []Block, renamed map[string]string) (joined []Block) {
		labels := map[string]string{}
		for i, block := range blocks {
			if i == 0 || !chosen() {
				joined = append(joined, block)
				continue
			}
			previous := &joined[len(joined)-1]
			last := len(previous.Instructions) - 1
			forget(renamed, previous.Instructions[last])
			previous.Instructions = previous.Instructions[:last]
			for _, instruction := range block.Instructions {
				if phi.MatchString(instruction) {
					forget(renamed, instruction)
				} else {
					previous.Instructions = append(previous.Instructions, instruction)
				}
			}
			labels["%"+block.Label] = "%" + cmp.Or(previous.Label, "0")
		}
		if len(labels) == 0 {
			return joined
		}
		return mendPhis(Item{Blocks: joined}.Map(func(line string) string { return Rename(line, labels) }).Blocks, renamed)
	})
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

// Shrink applies the Cuts until none gives a smaller module that is still wanted. It stops at wanted's first error.
func Shrink(m Module, wanted func(Module) (bool, error)) (Module, error) {
	for size := 0; size != len(m.String()); {
		size = len(m.String())
		for _, cut := range Cuts {
			var err error
			if m, err = shrinkWith(cut, m, wanted); err != nil {
				return m, err
			}
		}
	}
	return m, nil
}

// shrinkWith tries all places at once, then each half, and so on. It goes backwards, so that a cut leaves the places to come as they were.
func shrinkWith(cut Cut, m Module, wanted func(Module) (bool, error)) (Module, error) {
	apply := func(from, to int) (smaller Module, places int) {
		smaller = cut(m, func() bool {
			places++
			return from < places && places <= to
		})
		return smaller, places
	}
	_, places := apply(0, 0)
	for width := places; width > 0; width = min(width/2, places) {
		for to := places; to > 0; to = min(to-width, places) {
			smaller, _ := apply(to-width, to)
			isWanted, err := wanted(smaller)
			if err != nil {
				return m, err
			}
			if isWanted {
				m = smaller
				_, places = apply(0, 0)
			}
		}
	}
	return m, nil
}
