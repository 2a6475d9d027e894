package pass

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
)

// maxDoors is as in doors.h.
const maxDoors = 48

// door is a way into one of a plan's passes. Its Library is "-" for the program itself.
type door struct {
	discover.Door
	pass string
}

// doors lists the ways into the plan's passes. whole is false if a pass may also start in another way.
func (p Plan) doors() (doors []door, whole bool) {
	whole = len(p.Passes) > 0
	for _, pass := range p.Passes {
		whole = whole && len(pass.Doors) > 0
		for _, d := range pass.Doors {
			d.Library = cmp.Or(d.Library, pass.Library, "-")
			name := pass.Name
			if pass.Hooked || len(pass.Doors) > 1 {
				name = cmp.Or(strings.TrimPrefix(d.Class, "(anonymous namespace)::"), classAt(pass, d), name)
			}
			if !slices.ContainsFunc(doors, func(other door) bool { return other.Door == d }) {
				doors = append(doors, door{d, name})
			}
		}
	}
	return doors[:min(len(doors), maxDoors)], whole && len(doors) <= maxDoors
}

// SeesEveryRun reports whether a Recording covers all of the plan's passes.
func (p Plan) SeesEveryRun() bool {
	_, whole := p.doors()
	return whole
}

// classAt names the class of a legacy pass, whose door is its entry.
func classAt(pass Planned, d discover.Door) string {
	for _, entry := range pass.Entries {
		if end := strings.LastIndex(entry.Function, "::"); entry.Address == d.Address && end >= 0 {
			return strings.TrimPrefix(entry.Function[:end], "(anonymous namespace)::")
		}
	}
	return ""
}

// doorList is for doors.h. Each line has an address, whether the door has a result, its unit, and its library. The plan's
// plugins come first, with the address 0.
func (p Plan) doorList() (text []byte) {
	for _, library := range p.Libraries {
		text = fmt.Appendf(text, "0 0 none %s\n", library)
	}
	doors, _ := p.doors()
	for _, d := range doors {
		text = fmt.Appendf(text, "%d %d %s %s\n", d.Address, bit(d.HasResult), d.Unit, d.Library)
	}
	return text
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// heap returns the library that doors.h needs preloaded.
func (j *Job) heap(ctx context.Context) (string, error) {
	return j.cLibrary(ctx, "heap", "-O1", "-fexceptions")
}

func (j *Job) cLibrary(ctx context.Context, name string, flags ...string) (string, error) {
	args := slices.Concat([]string{compile.CC, "-w", "-fPIC", "-shared", session.Scripts + "/native/" + name + ".c"}, flags)
	return j.memo.Native(ctx, ownScripts, memo.Native{Name: name + ".so", Args: args})
}
