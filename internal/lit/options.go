package lit

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/pass"
)

// takeValues splits off the values of some options, which are written as -NAME=VALUE or -NAME VALUE.
func takeValues(args []string, names ...string) (values, rest []string) {
	for i := 0; i < len(args); i++ {
		_, value, joined := strings.Cut(args[i], "=")
		switch {
		case !slices.Contains(names, pass.OptionName(args[i])) || !joined && i+1 == len(args):
			rest = append(rest, args[i])
		case joined:
			values = append(values, value)
		default:
			i++
			values = append(values, args[i])
		}
	}
	return values, rest
}

// firstShortPasses is the first LLVM in which -p stands for -passes.
const firstShortPasses = 16

// pipelineOptions are the options by which a program takes a list of passes.
func pipelineOptions(program string, major int) []string {
	switch {
	case program == "llc":
		return []string{"passes", "run-pass"}
	case major >= firstShortPasses:
		return []string{"passes", "p"}
	}
	return []string{"passes"}
}

var standardFlag = regexp.MustCompile(`^(O[0-3sz]|std-link-opts)$`)

// selection is what a command line of opt or llc asks to run.
type selection struct {
	// pipelines are the values of the pipelineOptions, and named the passes in them.
	pipelines, named []string
	// flags are the names of the other options. Any of them may be a legacy pass.
	flags []string
	// standard says that it runs a pipeline such as O2, which plugins can hook.
	standard bool
}

func selectionOf(program string, major int, args []string) (s selection) {
	s.pipelines, args = takeValues(args, pipelineOptions(program, major)...)
	for _, pipeline := range s.pipelines {
		named, standard := pass.PipelineNames(pipeline)
		s.named, s.standard = append(s.named, named...), s.standard || standard
	}
	for _, arg := range args {
		if name := pass.OptionName(arg); name != "" {
			s.flags, s.standard = append(s.flags, name), s.standard || standardFlag.MatchString(name)
		}
	}
	// In llc, -O2 chooses how much the back end optimises.
	s.standard = s.standard && program == "opt"
	return s
}

// inputIndex returns the place of the input file among a call's arguments, or -1 if the program reads its standard input.
func inputIndex(c call, exists func(string) bool) int {
	for i, arg := range slices.Backward(c.args) {
		isValue := i > 0 && !strings.Contains(c.args[i-1], "=") && slices.Contains([]string{"o", "load", "load-pass-plugin"}, pass.OptionName(c.args[i-1]))
		if !isValue && !strings.HasPrefix(arg, "-") && exists(c.abs(arg)) {
			return i
		}
	}
	return -1
}

func (c call) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return c.dir + "/" + path
}
