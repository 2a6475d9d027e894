package compile

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// make builds the default goal of a Make project, in a copy.
func (b *build) make(ctx context.Context, trace *memo.Trace) (Result, error) {
	defer b.UI.Start("build with make").Drop()
	result, err := b.runMake(ctx, nil, trace)
	// ar adds to an archive, so one that the user's own make has left may hold members whose sources are gone.
	extended := slices.DeleteFunc(trace.Writes(), func(path string) bool { return filepath.Ext(path) != ".a" || !b.copy.has(path) })
	if extended = slices.DeleteFunc(extended, func(path string) bool { return slices.Contains(b.removed, path) }); len(extended) > 0 && err == nil {
		result, err = b.runMake(ctx, extended, trace)
	}
	if err != nil {
		return result, err
	}
	built := slices.DeleteFunc(trace.Writes(), func(path string) bool { return !libraryName.MatchString(path) })
	trace.ForgetWrites()
	if result.Libraries, err = publish(b.view, built, trace); err == nil && len(result.Libraries) == 0 {
		err = errors.New("make's default goal makes no .so file; put the plugin's rule first")
	}
	return result, err
}

// runMake runs make in a fresh copy that lacks the generated files, and some others.
func (b *build) runMake(ctx context.Context, without []string, trace *memo.Trace) (Result, error) {
	if err := b.start(ctx); err != nil {
		return Result{}, err
	}
	variables := []string{"LLVM_CONFIG=" + images.Bin + "/llvm-config"}
	for _, define := range b.Source.Defines {
		variables = append(variables, loneDollar.ReplaceAllStringFunc(define, escapeDollar))
	}
	plan, err := b.askMake(ctx, variables, trace)
	if err != nil {
		return Result{}, err
	}
	b.removed = slices.Concat(plan.generated, without)
	// A directory comes after its files, whose removal would renew its date.
	slices.Sort(b.removed)
	for _, path := range slices.Backward(b.removed) {
		b.outdate(path)
	}
	trace.ForgetWrites()
	var messages strings.Builder
	args := slices.Concat([]string{"make", "--silent", "--no-print-directory"}, variables, plan.compilers)
	result, err := b.runTool(ctx, session.Command{Args: args, Stdout: &messages, Stderr: &messages}, false, trace)
	b.show(messages.String(), err)
	return result, Explain(err, "the project does not compile%s", Advice(messages.String()))
}

// loneDollar matches a dollar with what follows it. $(NAME), ${NAME} and $$ are make's own, but $ORIGIN would lose its first letter.
var loneDollar = regexp.MustCompile(`\$[$({]?`)

func escapeDollar(text string) string {
	if text == "$" {
		return "$$"
	}
	return text
}

// outdate has make generate a file again. A directory may hold the user's own files too, so it is only made older than its sources.
func (b *build) outdate(path string) {
	root, name, err := b.view.Root(path)
	if err != nil {
		return
	}
	defer root.Close()
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		_ = root.Chtimes(name, time.Time{}, sameDate.Add(-time.Hour))
	} else {
		_ = root.Remove(name)
	}
}

// makePlan is what a dry run of make tells.
type makePlan struct {
	// generated are the files that make can make from others. The user's own make may have left stale ones.
	generated []string
	// compilers override a CC or CXX that names a program by its path, and so would pass the shim by.
	compilers []string
}

// query is read after the project's makefile.
const query = "$(info tcb: CC=$(CC))\n$(info tcb: CXX=$(CXX))\n"

func (b *build) askMake(ctx context.Context, variables []string, trace *memo.Trace) (makePlan, error) {
	const queryPath = buildDir + "/query.mk"
	if err := b.view.WriteFile(queryPath, []byte(query), 0o644); err != nil {
		return makePlan{}, err
	}
	first := slices.IndexFunc(makefiles, func(name string) bool { return b.view.Exists(b.dir+"/"+name, nil) })
	makefile := makefiles[max(first, 0)]
	var out strings.Builder
	args := []string{"make", "--dry-run", "--always-make", "--keep-going", "--trace", "--print-directory", "--old-file", makefile, "-f", makefile, "-f", queryPath}
	// A makefile that fails here fails again in the real run, with its own messages.
	_, err := b.runTool(ctx, session.Command{Args: append(args, variables...), Env: []string{"LC_ALL=C"}, Stdout: &out}, true, trace)
	if errors.As(err, new(session.ExitStatus)) {
		err = nil
	}
	plan := readMakePlan(out.String(), b.dir)
	plan.generated = append(plan.generated, b.copy.strayObjects(plan.generated, out.String())...)
	return plan, err
}

var (
	makeDirectory = regexp.MustCompile(`^make(?:\[\d+\])?: (Entering|Leaving) directory '(.*)'$`)
	makeTarget    = regexp.MustCompile(`^.*?: (?:update target '(.*)' due to: .*|target '(.*\.(?:o|a|so))' does not exist)$`)
	linkOutput    = regexp.MustCompile(`(?:\s-o\s*([^\s;&|'"]+\.so)|\bar\s+-?\w*[rq]\w*\s+([^\s;&|'"]+\.a))(?:\s|$)`)
	makeCompiler  = regexp.MustCompile(`^tcb: (CC|CXX)=(?:(?:\S*/)?s?ccache +)?(\S*/\S+)(.*)$`)
)

func readMakePlan(output, dir string) (plan makePlan) {
	dirs := []string{dir}
	for line := range strings.SplitSeq(output, "\n") {
		if match := makeDirectory.FindStringSubmatch(line); match != nil && match[1] == "Entering" {
			dirs = append(dirs, match[2])
		} else if match != nil && len(dirs) > 1 {
			dirs = dirs[:len(dirs)-1]
		} else if match := makeTarget.FindStringSubmatch(line); match != nil {
			path := filepath.Clean(absolute(dirs[len(dirs)-1], cmp.Or(match[1], match[2])))
			if !slices.Contains(makefiles, filepath.Base(path)) {
				plan.generated = append(plan.generated, path)
			}
		} else if match := makeCompiler.FindStringSubmatch(line); match != nil && isCompilerName.MatchString(filepath.Base(match[2])) {
			plan.compilers = append(plan.compilers, match[1]+"=launch "+filepath.Base(match[2])+strings.ReplaceAll(match[3], "$", "$$"))
		} else if match := linkOutput.FindStringSubmatch(line); match != nil {
			// A recipe may make a file that is not its target.
			plan.generated = append(plan.generated, filepath.Clean(absolute(dirs[len(dirs)-1], match[1]+match[2])))
		}
	}
	return plan
}

// isCompilerName leaves a project's own wrapper script alone.
var isCompilerName = regexp.MustCompile(`(^|-)(cc|gcc|clang|c\+\+|g\+\+|clang\+\+)(-[\d.]+)?$`)
