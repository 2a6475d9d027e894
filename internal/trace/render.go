package trace

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// row is a node as one line of the output.
type row struct {
	*Node
	depth int
	// parent is the index of its parent's row, and branches what a terminal draws to the left of it.
	parent   int
	branches string
}

func (t Trace) rows() (rows []row) {
	var visit func(nodes []*Node, depth, parent int, indent string)
	visit = func(nodes []*Node, depth, parent int, indent string) {
		for i, node := range nodes {
			branch, below := "├ ", "│ "
			if depth == 0 {
				branch, below = "", ""
			} else if i == len(nodes)-1 {
				branch, below = "└ ", "  "
			}
			rows = append(rows, row{node, depth, parent, indent + branch})
			visit(node.Children, depth+1, len(rows)-1, indent+below)
		}
	}
	visit(t.Roots, 0, -1, "")
	return rows
}

// details is what follows a function's name.
func (n *Node) details() string {
	text := fmt.Sprintf("×%d", n.Count)
	if n.File != "" {
		text += fmt.Sprintf("  %s:%d", path.Base(n.File), n.Line)
	}
	if n.Recursive {
		text += "  (recursive)"
	}
	return text
}

// WriteTree writes the tree as text. A star marks the functions that were asked for.
func (t Trace) WriteTree(to io.Writer) error {
	out := bufio.NewWriter(to)
	for _, r := range t.rows() {
		star := ""
		if r.Hits > 0 {
			star = "* "
		}
		fmt.Fprintf(out, "%s%s%s  %s\n", r.branches, star, r.Function, r.details())
	}
	return out.Flush()
}

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}

// WriteSVG draws the tree, with the command above it and the remarks below. It needs no script, font file or style sheet.
func (t Trace) WriteSVG(to io.Writer) error {
	// A monospace font is 0.6 of its size wide.
	const margin, indent, height, letter = 16, 14, 20, 8
	var body strings.Builder
	width, y := 0, margin+height/2
	text := func(x int, style, content, details string) {
		fmt.Fprintf(&body, `<text x="%d" y="%d"><tspan %s>%s</tspan><tspan dx="%d" fill="#59636e">%s</tspan></text>`+"\n", x, y+4, style, escape(content), 2*letter, escape(details))
		width = max(width, x+letter*utf8.RuneCountInString(content+"  "+details)+margin)
		y += height
	}
	text(margin, `font-weight="bold"`, shellescape.QuoteCommand(t.Command), "")
	y += height / 2
	top := y
	for _, r := range t.rows() {
		x, style := margin+r.depth*indent, ""
		if r.parent >= 0 {
			fmt.Fprintf(&body, `<path d="M%d %dV%dH%d" fill="none" stroke="#8c959f"/>`+"\n", x-indent+4, top+r.parent*height+height/2-2, y, x-3)
		}
		if r.Hits > 0 {
			style = `font-weight="bold"`
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="%d" rx="3" fill="#fff1a8"/>`+"\n", x-2, y-height/2+1, letter*utf8.RuneCountInString(r.Function)+4, height-2)
		}
		text(x, style, r.Function, r.details())
	}
	y += height / 2
	for _, remark := range t.Remarks() {
		text(margin, `fill="#9a3412"`, remark, "")
	}
	_, err := fmt.Fprintf(to, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="monospace" font-size="13" fill="#1f2328" xml:space="preserve">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y, body.String())
	return err
}
