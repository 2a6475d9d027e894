package ir

import (
	"regexp"
	"slices"
	"strings"
)

var (
	attachment = regexp.MustCompile(`,? ![-\w.]+ !\d+`)
	// Only debug information and hints are calls with metadata by number.
	metadataCall = regexp.MustCompile(`^(#dbg_|(tail )?call void @llvm\.(dbg\.|experimental\.noalias\.))`)
	group        = regexp.MustCompile(`^attributes #\d+ = \{ (.*) \}$`)
	debugInfo    = regexp.MustCompile(`,? !dbg !\d+`)
)

// WithoutMetadata leaves the metadata out of a line, and returns nothing for one that has no other purpose.
func WithoutMetadata(line string) string {
	if !strings.ContainsAny(line, "!") {
		return line
	}
	if metadataCall.MatchString(line) {
		return ""
	}
	return attachment.ReplaceAllString(line, "")
}

// WithoutDebugInfo is like WithoutMetadata, but keeps all that is not for a debugger.
func WithoutDebugInfo(line string) string {
	if !strings.ContainsAny(line, "!") {
		return line
	}
	if strings.HasPrefix(line, "#dbg_") || strings.Contains(line, "call void @llvm.dbg.") {
		return ""
	}
	return debugInfo.ReplaceAllString(line, "")
}

// portable returns the module's globals, types and functions with nothing in them that another module numbers differently.
func (m Module) portable() (items Module) {
	groups := map[string]string{}
	for _, item := range m {
		if match := group.FindStringSubmatch(item.Line); match != nil {
			groups[item.Name] = match[1]
		}
	}
	for _, item := range m {
		if item.Name != "" && strings.Contains("@%$", item.Name[:1]) {
			items = append(items, item.Map(func(line string) string {
				if line = WithoutMetadata(line); strings.Contains(line, " #") {
					return Rename(line, groups)
				}
				return line
			}))
		}
	}
	return items
}

// Mixer makes modules that have some of a pass's changes.
type Mixer struct {
	// Functions are the names of those that both modules define, and differently.
	Functions   []string
	before, now map[string]Item
	// after also has what the pass removed.
	after Module
}

// NewMixer fails if a function's parameters have changed, since its old callers would then not fit it.
func NewMixer(before, after Module) (Mixer, bool) {
	old, now := before.portable(), after.portable().ByName()
	m := Mixer{before: old.ByName(), now: now, after: slices.Clone(after)}
	for _, item := range old {
		switch other, kept := now[item.Name]; {
		case !kept && item.Name[0] == '%':
			m.after = slices.Insert(m.after, max(0, slices.IndexFunc(m.after, func(i Item) bool { return i.Name != "" })), item)
		case !kept:
			m.after = append(m.after, item)
		case item.Blocks == nil || other.Blocks == nil || item.String() == other.String():
		case parameterCount(item) != parameterCount(other):
			return m, false
		default:
			m.Functions = append(m.Functions, item.Name)
		}
	}
	return m, true
}

func parameterCount(f Item) int {
	return strings.Count(f.Line[strings.Index(f.Line, f.Name):f.endOfParameters()], "%")
}

// HasSameCalls reports whether the pass has left alone each line that names a function, and each line in that function that names
// another of the Functions. Its change then does not go with a change to the others.
func (m Mixer) HasSameCalls(function string) bool {
	changed := map[string]bool{}
	for _, name := range m.Functions {
		changed[name] = true
	}
	calls := func(f Item) (lines []string) {
		f.Map(func(line string) string {
			if slices.ContainsFunc(Names(line), func(name string) bool { return name == function || f.Name == function && changed[name] }) {
				lines = append(lines, line)
			}
			return line
		})
		return lines
	}
	return !slices.ContainsFunc(m.Functions, func(name string) bool { return !slices.Equal(calls(m.before[name]), calls(m.now[name])) })
}

// With returns the module in which only some of the Functions are changed.
func (m Mixer) With(isChanged func(index int) bool) Module {
	restored := map[string]bool{}
	for i, name := range m.Functions {
		restored[name] = !isChanged(i)
	}
	mixed := slices.Clone(m.after)
	for i, item := range mixed {
		if restored[item.Name] {
			mixed[i] = m.before[item.Name]
		}
	}
	return mixed
}
