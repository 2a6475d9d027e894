package diagnose

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/tcb-dev/tcb/internal/ir"
	"github.com/tcb-dev/tcb/internal/pass"
)

// change is what one run of a pass did to one function, or to the rest of the module.
type change struct {
	Pass string
	Run  int
	// Name has its @, and is empty for the rest of the module.
	Name          string
	Before, After ir.Module
}

// changesIn leaves out debug information, whose numbers differ between two printings.
func changesIn(events []pass.Event) (changes []change) {
	for _, e := range events {
		if e.Kind != pass.Changed {
			continue
		}
		byName := map[string]*change{}
		var order []*change
		for side, text := range []string{e.After, e.Before} {
			for _, item := range ir.Parse(text) {
				var name string
				if item.Blocks != nil {
					name = item.Name
				} else if debugNode.MatchString(item.Line) || isSameAttributes(item.Line, e) {
					continue
				}
				if byName[name] == nil {
					byName[name] = &change{Pass: e.Pass, Run: e.Run, Name: name}
					order = append(order, byName[name])
				}
				modules := []*ir.Module{&byName[name].After, &byName[name].Before}
				*modules[side] = append(*modules[side], item.Map(ir.WithoutDebugInfo))
			}
		}
		for _, c := range order {
			if c.Before.String() != c.After.String() {
				changes = append(changes, *c)
			}
		}
	}
	return changes
}

// isSameAttributes finds the line that the recorder adds for a function's attributes, if those have not changed.
func isSameAttributes(line string, e pass.Event) bool {
	return strings.HasPrefix(line, "attributes of ") && strings.Contains(e.Before, line+"\n") && strings.Contains(e.After, line+"\n")
}

var debugNode = regexp.MustCompile(`^!\d+ = (distinct )?!DI`)

// Subject names what was changed.
func (c change) Subject() string {
	if c.Name == "" {
		return "globals and declarations"
	}
	return c.Name
}

// hunks is a unified diff without its head.
func (c change) hunks() string {
	const headLines = 3
	return strings.SplitAfterN(string(diff.Diff("", []byte(c.Before.String()), "", []byte(c.After.String()))), "\n", headLines+1)[headLines]
}

func (c change) diff() string {
	return fmt.Sprintf("--- before %s: %s\n+++ after %[1]s: %[2]s\n%s", c.Pass, c.Subject(), c.hunks())
}
