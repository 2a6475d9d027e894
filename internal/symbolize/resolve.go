package symbolize

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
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
	session  *session.Session
	binaries []binary
}

func (s resolver) note(format string, args ...any) { s.session.Host.UI.Note(format, args...) }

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
	// proven says that a build id or a symbol shows it to be the dump's binary, and given that the user named it.
	proven, given bool
}

type address struct {
	Value uint64 `json:"value"`
	Exact bool   `json:"exact"`
}

type answer struct {
	// Places has the innermost inlined function first.
	Places    []frames.Frame `json:"places"`
	AfterCall bool           `json:"after_call"`
}

// resolve returns the places of those frames whose binary is available and is the build that the dump came from.
func (s resolver) resolve(ctx context.Context, lines []Line) (map[*Frame][]frames.Frame, error) {
	files := s.session.Files(ctx)
	var modules []moduleKey
	seen := map[moduleKey]bool{}
	for _, line := range lines {
		if f := line.Frame; f != nil && !seen[f.key()] {
			modules, seen[f.key()] = append(modules, f.key()), true
		}
	}
	var queries []lookup
	var missing []string
	for _, module := range modules {
		var objections []string
		for _, path := range s.candidates(module) {
			q, err := prepare(files, path, module, lines)
			if err == nil {
				q.given = !strings.HasPrefix(path, images.Prefix+"/")
				queries, objections = append(queries, q), []string{""}
				break
			} else if !os.IsNotExist(err) {
				objections = append(objections, fmt.Sprintf("the dump's %s is another build than %s: %v; its frames are only demangled", module.name, path, err))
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
			for j, frame := range q.frames {
				// A function name without a line adds nothing to a frame that already has a name.
				if found := answers[i][j].Places; frame.Symbol == "" || len(found) > 0 && found[0].File != "" {
					places[frame] = found
				}
			}
		}
	}
	return places, nil
}

var versionSuffix = regexp.MustCompile(`-\d+$`)

// candidates lists the paths that may be a module, best first.
func (s resolver) candidates(module moduleKey) (paths []string) {
	var named []string
	for _, b := range s.binaries {
		if module.buildID != "" && b.buildID == module.buildID {
			paths = append(paths, b.path)
		} else if b.name == module.name {
			named = append(named, b.path)
		}
	}
	// Of copies with one build id, the largest is the unstripped one.
	paths = append(largestFirst(paths), largestFirst(named)...)
	if s.session.Image.Manifest.Product != images.LLVM {
		return paths
	}
	return slices.Compact(append(paths, images.Prefix+"/lib/"+module.name, images.Bin+"/"+module.name, images.Bin+"/"+versionSuffix.ReplaceAllString(module.name, "")))
}

func largestFirst(paths []string) []string {
	size := func(path string) int {
		if info, err := os.Stat(path); err == nil {
			return int(info.Size())
		}
		return 0
	}
	slices.SortStableFunc(paths, func(a, b string) int { return size(b) - size(a) })
	return paths
}

// prepare computes the addresses of a module's frames in a binary. Its error says why the binary is not that module.
func prepare(files *session.Files, path string, module moduleKey, lines []Line) (lookup, error) {
	q := lookup{query: query{Path: path, Addresses: []address{}}, module: module, proven: module.buildID != ""}
	file, err := files.Open(path)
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
		q.proven = q.proven || p.agreed > 0
		for _, frame := range run {
			if value, ok := p.addresses[frame]; ok {
				q.frames, q.Addresses = append(q.frames, frame), append(q.Addresses, address{value, frame.Exact})
			}
		}
	}
	return q, nil
}

// credible decides whether a binary that matches only by name is the dump's. In another build, few return addresses would follow a call.
func (s resolver) credible(q lookup, answers []answer) bool {
	returns, afterCalls := 0, 0
	for i, a := range answers {
		if !q.Addresses[i].Exact {
			returns++
			if a.AfterCall {
				afterCalls++
			}
		}
	}
	switch {
	case q.proven || returns > 0 && 2*afterCalls >= returns:
		return true
	case q.given && returns == 0:
		s.note("nothing in the dump shows whether its %s is the same build as %s", q.module.name, q.Path)
		return true
	case returns == 0:
		s.note("nothing in the dump shows that its %s is the toolchain's; its frames are only demangled", q.module.name)
	default:
		s.note("the dump's %s is another build than %s: its addresses follow no calls there; its frames are only demangled", q.module.name, q.Path)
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
