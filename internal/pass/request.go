// Package pass builds, runs and debugs LLVM passes in a session.
//
//	Request ─► compile ─► discover ─► Plan ─► run ─► Result
//
// Each step gives a value, and the steps that decide anything need no engine.
package pass

import (
	"embed"
	"io/fs"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/pass/input"
	"github.com/tcb-dev/tcb/internal/session"
)

//go:embed scripts
var ownScripts embed.FS

var scripts = []fs.FS{debugger.Scripts, memo.Scripts, compile.Scripts, discover.Scripts, ownScripts}

// Request is a pass to build, and what to run it on. Its paths are absolute.
type Request struct {
	Source compile.Source
	// Loads are built plugins that the source needs.
	Loads []string
	Input input.Input
	Choice
	// Sanitize compiles the pass with AddressSanitizer.
	Sanitize bool
	// DebugInfo compiles a C or C++ input with -g, unless its flags choose otherwise.
	DebugInfo bool
	// Args are for the program that runs the pass.
	Args []string
	// GivenArgs are the Args as the command line had them.
	GivenArgs []string
	// BuildReads and RunReads are what flags and arguments name, for the pass's build and for the rest.
	// Named are the files among the Args, which may be outputs.
	BuildReads, RunReads, Named []string
}

// buildReads lists what the pass's build may see of the user's files.
func (r Request) buildReads(base session.Spec) []string {
	return slices.Concat([]string{base.Dir, base.Root}, base.Reads, base.Writes, session.WithNeighbours(r.Source.Paths...), r.BuildReads)
}

// spec adds the request's files and the scripts to what the user asked of the session.
func (r Request) spec(base session.Spec) session.Spec {
	spec := base
	spec.Reads = slices.Concat(base.Reads, session.WithNeighbours(slices.Concat(r.Source.Paths, r.Loads)...), r.BuildReads, r.RunReads, r.Input.Reads())
	spec.Scripts, spec.ProtectGit = scripts, true
	spec.Name(r.Named, base.Reads)
	return spec
}

// OptionName returns the name of an argument that is an option, in any spelling.
func OptionName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// firstOption returns the first of some options that is among the arguments, or nothing.
func firstOption(args []string, names ...string) string {
	for _, arg := range args {
		if slices.Contains(names, OptionName(arg)) {
			return OptionName(arg)
		}
	}
	return ""
}

// takeOptions splits off the options of some names that take a value, and writes each as one word.
func takeOptions(args []string, names ...string) (taken, rest []string) {
	for i := 0; i < len(args); i++ {
		switch {
		case !slices.Contains(names, OptionName(args[i])):
			rest = append(rest, args[i])
		case strings.Contains(args[i], "=") || i+1 == len(args):
			taken = append(taken, args[i])
		default:
			taken = append(taken, args[i]+"="+args[i+1])
			i++
		}
	}
	return taken, rest
}

// TakePipeline moves a -passes from the arguments to the Passes. opt would let it replace the pipeline that tcb derives.
func (r *Request) TakePipeline() {
	var taken []string
	taken, r.Args = takeOptions(r.Args, "passes", "p")
	for _, option := range taken {
		_, pipeline, _ := strings.Cut(option, "=")
		r.Passes = append(slices.Clone(r.Passes), pipeline)
	}
}

// ReadingFlags are those of the arguments that decide how opt reads IR.
func (r Request) ReadingFlags() []string {
	flags, _ := takeOptions(r.Args, "mtriple", "data-layout")
	for _, arg := range r.Args {
		if slices.Contains([]string{"opaque-pointers", "disable-verify"}, OptionName(arg)) {
			flags = append(flags, arg)
		}
	}
	return flags
}
