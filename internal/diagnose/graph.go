package diagnose

import (
	"cmp"
	"fmt"
	"html"
	"strings"

	"github.com/tcb-dev/tcb/internal/ir"
)

// A graph with more blocks than maxBlocks shows only the changed ones and their neighbours, up to that many.
const maxBlocks, maxLinesInBlock, maxLineLength = 40, 8, 64

type palette struct{ fill, ink string }

var removed, added = palette{"#ffebe9", "#a40e26"}, palette{"#dafbe1", "#116329"}

// graph is a function's control flow in dot's language. Each block lists the instructions that the other version's lacks.
func graph(f, other ir.Item, colours palette) string {
	counterparts := map[string]map[string]int{}
	for _, block := range other.Blocks {
		counterparts[block.Label] = map[string]int{}
		for _, instruction := range block.Instructions {
			counterparts[block.Label][instruction]++
		}
	}
	index, own := map[string]int{}, make([][]string, len(f.Blocks))
	for i, block := range f.Blocks {
		index[block.Label] = i
		for _, instruction := range block.Instructions {
			if counterparts[block.Label][instruction] > 0 {
				counterparts[block.Label][instruction]--
			} else {
				own[i] = append(own[i], instruction)
			}
		}
	}
	var edges [][2]int
	for i, block := range f.Blocks {
		for _, label := range block.Successors() {
			if to, known := index[label]; known {
				edges = append(edges, [2]int{i, to})
			}
		}
	}
	shown := blocksToShow(own, edges)
	var dot strings.Builder
	dot.WriteString(`digraph { bgcolor=transparent; ranksep=0.3; fontname=Courier; fontsize=10; edge [arrowsize=0.7]; ` +
		`node [shape=box, style=filled, fillcolor=white, fontname=Courier, fontsize=10, height=0.25, width=0.3];` + "\n")
	if len(shown) < len(f.Blocks) {
		fmt.Fprintf(&dot, "labelloc=t; label=\"%d of %d blocks\";\n", len(shown), len(f.Blocks))
	}
	for i, block := range f.Blocks {
		if !shown[i] {
			continue
		}
		label := "<b>" + inLabel(cmp.Or(block.Label, "entry")) + `</b><br align="left"/>`
		for n, instruction := range own[i][:min(len(own[i]), maxLinesInBlock)] {
			if n == maxLinesInBlock-1 && len(own[i]) > maxLinesInBlock {
				instruction = fmt.Sprintf("and %d more", len(own[i])-n)
			}
			label += fmt.Sprintf(`<font color="%s">%s</font><br align="left"/>`, colours.ink, inLabel(instruction))
		}
		fmt.Fprintf(&dot, "%d [label=<%s>", i, label)
		if _, isInBoth := counterparts[block.Label]; !isInBoth || len(own[i]) > 0 {
			fmt.Fprintf(&dot, `, fillcolor="%s"`, colours.fill)
		}
		dot.WriteString("];\n")
	}
	for _, edge := range edges {
		if shown[edge[0]] && shown[edge[1]] {
			fmt.Fprintf(&dot, "%d -> %d;\n", edge[0], edge[1])
		}
	}
	return dot.String() + "}\n"
}

func blocksToShow(changes [][]string, edges [][2]int) map[int]bool {
	neighbours := make([][]int, len(changes))
	for _, edge := range edges {
		neighbours[edge[0]], neighbours[edge[1]] = append(neighbours[edge[0]], edge[1]), append(neighbours[edge[1]], edge[0])
	}
	shown := map[int]bool{0: true}
	for i := range changes {
		if len(changes) <= maxBlocks || len(changes[i]) > 0 {
			const maxNeighbours = 4
			for _, block := range append([]int{i}, neighbours[i][:min(len(neighbours[i]), maxNeighbours)]...) {
				if len(shown) < maxBlocks {
					shown[block] = true
				}
			}
		}
	}
	return shown
}

// inLabel makes IR safe for one of dot's HTML labels, where a backslash starts an escape too. LLVM prints only ASCII.
func inLabel(text string) string {
	text, _, _ = strings.Cut(text, "\n")
	if len(text) > maxLineLength {
		text = text[:maxLineLength-3] + "..."
	}
	return strings.ReplaceAll(html.EscapeString(text), `\`, `\\`)
}
