package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
)

// lines is empty for a library that cannot be read, such as one that is only in the image.
func (j *Job) lines(library string) *discover.Lines {
	if known, ok := j.lineTables.Load(library); ok {
		return known.(*discover.Lines)
	}
	lines, err := j.finder().Lines(library)
	if err != nil {
		lines = &discover.Lines{}
	}
	j.lineTables.Store(library, lines)
	return lines
}

// Places returns the frames of a stack that are in the user's own code.
func (j *Job) Places(plan Plan, stack Stack) (places []discover.Place) {
	for frame := range strings.FieldsSeq(string(stack)) {
		var plugin, address uint64
		if _, err := fmt.Sscanf(frame, "%d:%d", &plugin, &address); err != nil || plugin >= uint64(len(plan.Libraries)) {
			continue
		}
		if place, own := j.lines(plan.Libraries[plugin]).At(address); own {
			places = append(places, place)
		}
	}
	return slices.Compact(places)
}

// origin says who made a value, from the stack that heap.c has for it.
func (j *Job) origin(plan Plan, stack Stack) string {
	var lines []string
	for i, place := range j.Places(plan, stack) {
		verb := "  called from "
		if i == 0 {
			verb = "made at "
		}
		lines = append(lines, verb+j.Describe(place))
	}
	if len(lines) == 0 {
		return "not made by a run of your pass: it is from the input, or from one of LLVM's passes"
	}
	return strings.Join(lines, "\n")
}

// Where writes a place as FILE:LINE, or as its function if it has no line.
func (j *Job) Where(place discover.Place) string {
	if place.File == "" {
		return place.Function
	}
	return fmt.Sprintf("%s:%d", compile.Nearby(j.Session.Dir, place.File), place.Line)
}

// Describe adds the text of the line.
func (j *Job) Describe(place discover.Place) string {
	text, _ := j.View().ReadFile(place.File, nil)
	if lines := strings.Split(string(text), "\n"); place.Line > 0 && place.Line <= len(lines) {
		return j.Where(place) + ":  " + strings.TrimSpace(strings.ToValidUTF8(lines[place.Line-1], "?"))
	}
	return j.Where(place)
}
