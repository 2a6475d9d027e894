package symbolize

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// moduleKey tells a dump's binaries apart. offset is where an APK has a library whose name the dump lacks.
type moduleKey struct {
	name, buildID string
	machine       elf.Machine
	offset        uint64
}

func (f *Frame) key() moduleKey { return moduleKey{f.Module, f.BuildID, f.Machine, f.APKOffset} }

func (m moduleKey) isAPK() bool { return strings.HasSuffix(m.name, ".apk") }

// candidates lists the binaries that may be a module, best first. It fails if nothing tells which of several it is.
func candidates(binaries []binary, module moduleKey) ([]binary, error) {
	fitting := slices.DeleteFunc(slices.Clone(binaries), func(b binary) bool {
		return module.machine != 0 && b.machine != module.machine && (module.buildID == "" || b.buildID != module.buildID)
	})
	name, id := module.name, module.buildID
	if module.isAPK() && id == "" {
		i := slices.IndexFunc(fitting, func(b binary) bool { return b.member != nil && b.offset == module.offset })
		switch {
		case i >= 0:
			name, id = fitting[i].name, fitting[i].buildID
		case len(fitting) == 1 && fitting[0].given && fitting[0].member == nil:
			name = fitting[0].name
		case len(fitting) > 0:
			return nil, fmt.Errorf("the dump does not say which library of %s it means; give that APK with --binary too, or only the one library", module.name)
		}
	}
	hasID := func(b binary) bool { return id != "" && b.buildID == id }
	found := slices.DeleteFunc(fitting, func(b binary) bool { return !hasID(b) && b.name != name })
	// Of copies with one build id, the largest is the unstripped one.
	slices.SortStableFunc(found, func(a, b binary) int {
		if hasID(a) == hasID(b) {
			return cmp.Compare(b.size, a.size)
		} else if hasID(a) {
			return -1
		}
		return 1
	})
	if id == "" && slices.ContainsFunc(found, func(b binary) bool { return b.machine != found[0].machine }) {
		return nil, fmt.Errorf("there is a %s for several ABIs, and the dump does not say which it means; name one with --binary", name)
	}
	return found, nil
}
