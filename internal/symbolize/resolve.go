package symbolize

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/buildid"
	"github.com/tcb-dev/tcb/internal/frames"
	"github.com/tcb-dev/tcb/internal/session"
)

// resolver finds the source lines of frames, in a session that can read the binaries.
type resolver struct {
	session *session.Session
	library *library
	// said holds the notes that have been given, since a stream may have many crashes.
	said map[string]bool
}

func (s resolver) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !s.said[text] {
		s.said[text] = true
		s.session.Host.UI.Note("%s", text)
	}
}

// query asks lldb_symbolize.py about the addresses in one binary. The script returns an answer for each address.
type query struct {
	Path      string    `json:"path"`
	Addresses []address `json:"addresses"`
}

// lookup is a query with the frames that it is for.
type lookup struct {
	query
	module moduleKey
	frames []*Frame
	binary binary
	// agreed holds the frames whose symbol is where the dump has it.
	agreed map[*Frame]bool
}

type address struct {
	Value  uint64 `json:"value"`
	Exact  bool   `json:"exact"`
	InCall bool   `json:"in_call"`
}

type answer struct {
	// Places has the innermost inlined function first.
	Places []frames.Frame `json:"places"`
	// AtCall says that a return address follows a call, or that one which should be in a call is.
	AtCall bool `json:"at_call"`
}

func (a answer) hasLine() bool { return len(a.Places) > 0 && a.Places[0].File != "" }

// resolve returns the places of those frames whose binary is available and is the build that the dump came from.
func (s resolver) resolve(ctx context.Context, lines []Line) (map[*Frame][]frames.Frame, error) {
	files := s.session.Files(ctx)
	var queries []lookup
	var missing []string
	for _, module := range modulesOf(lines) {
		var objections []string
		found, err := candidates(s.library.binaries, module)
		if err != nil {
			objections = []string{err.Error()}
		}
		for _, b := range append(found, s.inToolchain(module)...) {
			if err := b.unpack(); err != nil {
				return nil, err
			}
			q, err := prepare(files, b, module, lines)
			if err == nil {
				queries, objections = append(queries, q), []string{""}
				break
			} else if !os.IsNotExist(err) {
				objections = append(objections, fmt.Sprintf("the dump's %s is another build than %s: %v; its frames are only demangled", module.name, b.shown, err))
			}
		}
		if len(objections) == 0 && len(missing) < 10 && !slices.Contains(missing, module.name) {
			missing = append(missing, module.name)
		} else if len(objections) > 0 && objections[0] != "" {
			s.note("%s", objections[0])
		}
	}
	if len(missing) > 0 {
		s.note("there is no binary for %s; give one with --binary", strings.Join(missing, ", "))
	}
	places := map[*Frame][]frames.Frame{}
	if len(queries) == 0 {
		return places, nil
	}
	var answers [][]answer
	if err := frames.Ask(ctx, s.session, "lldb_symbolize", queries, nil, &answers); err != nil {
		return nil, err
	}
	for i, q := range queries[:min(len(queries), len(answers))] {
		if s.credible(q, answers[i]) {
			if !strings.HasPrefix(q.Path, images.Prefix+"/") && !slices.ContainsFunc(answers[i], answer.hasLine) {
				s.note("%s has no line information for these frames; give the unstripped file, built with -g, with --binary", q.binary.shown)
			}
			for j, frame := range q.frames {
				// A function name without a line adds nothing to a frame that already has a name.
				if frame.Symbol == "" || answers[i][j].hasLine() {
					places[frame] = answers[i][j].Places
				}
			}
		}
	}
	return places, nil
}

func modulesOf(lines []Line) (modules []moduleKey) {
	seen := map[moduleKey]bool{}
	for _, line := range lines {
		if f := line.Frame; f != nil && !seen[f.key()] {
			modules, seen[f.key()] = append(modules, f.key()), true
		}
	}
	return modules
}

var versionSuffix = regexp.MustCompile(`-\d+$`)

// inToolchain lists where the image may have a module.
func (s resolver) inToolchain(module moduleKey) (found []binary) {
	if s.session.Image.Manifest.Product != images.LLVM {
		return nil
	}
	for _, path := range slices.Compact([]string{images.Prefix + "/lib/" + module.name, images.Bin + "/" + module.name, images.Bin + "/" + versionSuffix.ReplaceAllString(module.name, "")}) {
		found = append(found, binary{path: path, shown: path})
	}
	return found
}

// prepare computes the addresses of a module's frames in a binary. Its error says why the binary is not that module.
func prepare(files *session.Files, b binary, module moduleKey, lines []Line) (lookup, error) {
	q := lookup{query: query{Path: b.path, Addresses: []address{}}, module: module, binary: b, agreed: map[*Frame]bool{}}
	file, err := files.Open(b.path)
	if err != nil {
		return q, err
	}
	if id, err := buildid.Read(file); err != nil {
		return q, err
	} else if module.buildID != "" && id.BuildID != module.buildID {
		return q, fmt.Errorf("the build ids are %s and %q", module.buildID, id.BuildID)
	}
	all := runs(lines, module)
	symbols, err := readTable(file, slices.Concat(all...))
	if err != nil {
		return q, err
	}
	for _, run := range all {
		p := symbols.place(run)
		if p.objection != "" && module.buildID == "" {
			return q, errors.New(p.objection)
		}
		maps.Copy(q.agreed, p.agreed)
		for _, frame := range run {
			if value, ok := p.addresses[frame]; ok {
				q.frames, q.Addresses = append(q.frames, frame), append(q.Addresses, address{symbols.even(value), frame.Exact, frame.InCall})
			}
		}
	}
	return q, nil
}

// credible decides whether a binary that matches only by name is the dump's. In another build, few of the callers' addresses would be at
// a call. A symbol vouches only for its own frame, since an edit may have moved the others.
func (s resolver) credible(q lookup, answers []answer) bool {
	callers, atCalls := 0, 0
	for i, a := range answers {
		if (!q.Addresses[i].Exact || q.Addresses[i].InCall) && !q.agreed[q.frames[i]] {
			callers++
			if a.AtCall {
				atCalls++
			}
		}
	}
	// The frame that a signal has interrupted is at no call, and is not always recognised.
	switch {
	case q.module.buildID != "" || 3*atCalls >= 2*callers && callers+len(q.agreed) > 0:
		return true
	case callers > 0:
		s.note("the dump's %s is another build than %s: its addresses follow no calls there; its frames are only demangled", q.module.name, q.binary.shown)
	case q.binary.given:
		s.note("nothing in the dump shows whether its %s is the same build as %s", q.module.name, q.binary.shown)
		return true
	default:
		s.note("nothing in the dump shows that its %s is %s; its frames are only demangled, unless you name that with --binary", q.module.name, q.binary.shown)
	}
	return false
}

// WriteDump writes a dump's lines demangled, each frame with its places below it.
func WriteDump(to io.Writer, lines []Line, places map[*Frame][]frames.Frame) error {
	out := bufio.NewWriter(to)
	for _, line := range lines {
		fmt.Fprintln(out, frames.Demangle(line.Text))
		for i, place := range places[line.Frame] {
			fmt.Fprint(out, "        ", frames.Demangle(place.Function))
			if place.File != "" {
				fmt.Fprintf(out, " at %s:%d", place.File, place.Line)
			}
			if i < len(places[line.Frame])-1 {
				fmt.Fprint(out, ", inlined in")
			}
			fmt.Fprintln(out)
		}
	}
	return out.Flush()
}
