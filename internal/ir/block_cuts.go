package ir

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	phi      = regexp.MustCompile(`^%` + name + ` = phi `)
	oneCase  = regexp.MustCompile(`(\n[^\n,]*)?(, )?label %` + name)
	incoming = regexp.MustCompile(`,? \[ (?:[^\[\]]|\[[^\[\]]*\])*?, %(` + name + `) \]`)
)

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

// dropCases takes targets out of a switch or an indirectbr.
func (b *Block) dropCases(unwanted func(label string) bool) {
	last := &b.Instructions[len(b.Instructions)-1]
	if !strings.HasPrefix(*last, "switch ") && !strings.HasPrefix(*last, "indirectbr ") {
		return
	}
	start := strings.LastIndex(*last, " [") + len(" [")
	cases := oneCase.ReplaceAllStringFunc((*last)[start:], func(text string) string {
		if unwanted(successor.FindStringSubmatch(text)[1]) {
			return ""
		}
		return text
	})
	*last = (*last)[:start] + strings.TrimPrefix(cases, ", ")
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
			blocks[i].dropCases(func(label string) bool { return gone[label] })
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

func cutCases(m Module, chosen func() bool) Module {
	return inFunctions(m, func(blocks []Block, renamed map[string]string) []Block {
		for i := range blocks {
			blocks[i].dropCases(func(string) bool { return chosen() })
		}
		return mendPhis(blocks, renamed)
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
