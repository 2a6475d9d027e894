package stack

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
	"github.com/tcb-dev/tcb/internal/session"
)

// Place is a function and a line in it.
type Place struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// Symbolizer finds the places of frames, in a session that has the binaries.
type Symbolizer struct {
	Session  *session.Session
	Binaries []Binary
	Note     func(format string, args ...any)
}

// query is what lldb_symbolize.py is asked about one binary, and answer what it says of each address.
type query struct {
	Path      string    `json:"path"`
	Addresses []address `json:"addresses"`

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
	Places    []Place `json:"places"`
	AfterCall bool    `json:"after_call"`
}

// Resolve returns the places of those frames whose binary is at hand, and is the build that the dump came from.
func (s Symbolizer) Resolve(ctx context.Context, lines []Line) (map[*Frame][]Place, error) {
	files := s.Session.Files(ctx)
	var modules []moduleKey
	seen := map[moduleKey]bool{}
	for _, line := range lines {
		if f := line.Frame; f != nil && !seen[f.key()] {
			modules, seen[f.key()] = append(modules, f.key()), true
		}
	}
	var queries []query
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
			s.Note("%s", objections[0])
		}
	}
	if len(missing) > 0 {
		s.Note("there is no binary for %s; give one with --binary", strings.Join(missing, ", "))
	}
	places := map[*Frame][]Place{}
	if len(queries) == 0 {
		return places, nil
	}
	var answers [][]answer
	if err := askLLDB(ctx, s.Session, "lldb_symbolize", queries, nil, &answers); err != nil {
		return nil, err
	}
	for i, q := range queries[:min(len(queries), len(answers))] {
		if s.credible(q, answers[i]) {
			for j, frame := range q.frames {
				// A name alone is no news to a frame that has one.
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
func (s Symbolizer) candidates(module moduleKey) (paths []string) {
	var named []string
	for _, b := range s.Binaries {
		if module.buildID != "" && b.BuildID == module.buildID {
			paths = append(paths, b.Path)
		} else if b.Name == module.name {
			named = append(named, b.Path)
		}
	}
	// Of copies with one build id, the largest is the unstripped one.
	paths = append(largestFirst(paths), largestFirst(named)...)
	if s.Session.Image.Manifest.Product != images.LLVM {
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

// prepare places a module's frames in a binary. Its error says why that is not the module.
func prepare(files *session.Files, path string, module moduleKey, lines []Line) (query, error) {
	q := query{Path: path, module: module, proven: module.buildID != ""}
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
	for _, frames := range all {
		p := symbols.place(frames)
		if p.objection != "" && module.buildID == "" {
			return q, errors.New(p.objection)
		}
		q.proven = q.proven || p.agreed > 0
		for _, frame := range frames {
			if value, ok := p.addresses[frame]; ok {
				q.frames, q.Addresses = append(q.frames, frame), append(q.Addresses, address{value, frame.Exact})
			}
		}
	}
	return q, nil
}

// credible judges a binary that only its name vouches for. In another build, few of the addresses would follow a call.
func (s Symbolizer) credible(q query, answers []answer) bool {
	returns, afterCalls := 0, 0
	for i, a := range answers {
		if !q.Addresses[i].Exact {
			if returns++; a.AfterCall {
				afterCalls++
			}
		}
	}
	switch {
	case q.proven || returns > 0 && 2*afterCalls >= returns:
		return true
	case q.given && returns == 0:
		s.Note("nothing in the dump shows whether its %s is the same build as %s", q.module.name, q.Path)
		return true
	case returns == 0:
		s.Note("nothing in the dump shows that its %s is the toolchain's; its frames are only demangled", q.module.name)
	default:
		s.Note("the dump's %s is another build than %s: its addresses follow no calls there; its frames are only demangled", q.module.name, q.Path)
	}
	return false
}

// WriteDump writes a dump's lines demangled, each frame with its places below it.
func WriteDump(to io.Writer, lines []Line, places map[*Frame][]Place) error {
	out := bufio.NewWriter(to)
	for _, line := range lines {
		fmt.Fprintln(out, Demangle(line.Text))
		for i, place := range places[line.Frame] {
			fmt.Fprint(out, "        ", Demangle(place.Function))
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
