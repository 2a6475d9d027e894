package pass

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/pass/input"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Job is a request in an open session.
type Job struct {
	Request
	Session *session.Session
	// Lender returns a toolchain whose clang compiles C for one that has none.
	Lender func(context.Context) (images.Image, error)
	// AfterClose, if set, is called at the end of CloseInto.
	AfterClose func()

	memo     *memo.Memo
	compiler *compile.Compiler
	// debugged is the plan that a debugger was last given.
	debugged Plan
	// lineTables holds a *discover.Lines for each plugin that has been asked for.
	lineTables sync.Map
	// life ends the work that was started ahead of need, and background waits for it.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// Open starts a session for a request. base has the image, the directories, and what --env and --mount ask for.
func Open(ctx context.Context, host session.Host, base session.Spec, request Request) (*Job, error) {
	s, err := host.Open(ctx, request.spec(base))
	if err != nil {
		return nil, err
	}
	project := cmp.Or(base.Root, base.Dir)
	if kind := request.Source.Kind; kind == compile.CMake || kind == compile.Make {
		project = request.Source.Paths[0]
	}
	j := &Job{Request: request, Session: s, memo: memo.New(s, project)}
	if request.instrumented() {
		request.Source.Flags = slices.Concat(request.Source.Flags, sanitizerFlags)
	}
	j.life, j.end = context.WithCancel(ctx)
	j.compiler = &compile.Compiler{Session: s, Memo: j.memo, Source: request.Source, Visible: request.buildReads(base), Colour: host.UI.Colour()}
	return j, nil
}

// CloseInto ends the job's containers. It is for a defer statement, as session.Session.CloseInto is.
func (j *Job) CloseInto(err *error) {
	j.end()
	j.background.Wait()
	j.closeSiblings()
	j.Session.CloseInto(err)
	j.background.Wait()
	if j.AfterClose != nil {
		j.AfterClose()
	}
}

// closeSiblings ends, in the background, the containers that built the project and the tools.
func (j *Job) closeSiblings() {
	j.background.Go(j.compiler.Close)
	j.background.Go(j.memo.Close)
}

func (j *Job) facts() images.Facts { return j.Session.Image.Manifest.Facts }

// Machine is the architecture of the session, as a triple starts.
func (j *Job) Machine() string {
	if j.Session.Image.Manifest.Arch == "arm64" {
		return "aarch64"
	}
	return "x86_64"
}

// View reaches the session's files from the host.
func (j *Job) View() memo.View { return memo.View{Mounts: j.Session.Mounts} }

func (j *Job) finder() discover.Finder {
	return discover.Finder{Session: j.Session, Memo: j.memo, Wrapper: j.wrapper()}
}

// ahead starts work that will be needed, and returns the function that waits for it.
func ahead[T any](j *Job, work func(context.Context) (T, error)) func() (T, error) {
	wait := sync.OnceValues(func() (T, error) { return work(j.life) })
	j.background.Go(func() { _, _ = wait() })
	return wait
}

// Compile builds the source as it is on disk now. With names, it may leave out the plugins that do not mention one; partial says so.
func (j *Job) Compile(ctx context.Context, u *ui.UI, names []string) (built compile.Result, partial bool, err error) {
	j.compiler.UI = u
	return j.compiler.Compile(ctx, names)
}

// Discover lists the passes of what was built and of the user's own plugins, and looks up some names.
func (j *Job) Discover(ctx context.Context, built compile.Result, names []string) (Catalogue, error) {
	c := Catalogue{Clash: built.Clash}
	foreign := j.Loads
	if j.Source.Kind == compile.Plugin {
		foreign = slices.Concat(j.Loads, j.Source.Paths)
	}
	for i, path := range foreign {
		content, err := j.View().ReadFile(path, nil)
		if err != nil {
			return c, err
		}
		library := compile.Library{Path: j.View().Resolve(path), Name: filepath.Base(path), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
		c.Plugins = append(c.Plugins, discover.Plugin{Library: library, Foreign: true, Given: i < len(j.Loads)})
	}
	for _, library := range built.Libraries {
		c.Plugins = append(c.Plugins, discover.Plugin{Library: library})
	}
	if err := j.finder().Describe(ctx, c.Plugins); err != nil {
		return c, err
	}
	return c, c.resolve(ctx, j.finder(), names, j.BuiltinOnly)
}

// Prepared is a job that is ready to run.
type Prepared struct {
	Plan
	Built  compile.Result
	Module input.Module
	// IR is the input before llc has compiled it for a machine pass, and Lowering holds llc's arguments for that.
	IR       string
	Lowering []string
	// args are the user's, less those that the plan has taken over.
	args []string
}

// Prepare compiles the source and the input as they are on disk now, and plans the run. Messages go to u.
func (j *Job) Prepare(ctx context.Context, u *ui.UI) (p Prepared, err error) {
	if err := cmp.Or(j.Session.Current(), checkOptions(j.Session.Image.Manifest, j.Args)); err != nil {
		return p, err
	}
	j.prepareProbe()
	reader := j.reader(u)
	var debugFlag string
	if j.DebugInfo {
		debugFlag = "-g"
	}
	read := ahead(j, func(ctx context.Context) (input.Module, error) { return reader.Read(ctx, debugFlag) })
	// The input's compile must be over before another starts, also after an error here.
	defer read() //nolint:errcheck // The error is taken below.
	if p, err = j.plan(ctx, u); err != nil {
		return p, err
	}
	if p.Module, err = read(); err != nil {
		return p, err
	}
	if p.DebugFlag != "" && !j.DebugInfo && p.Program != images.Clang && reader.LacksDebugInfo() {
		u.Note("the pass reads debug information, so the input is compiled with %s; to choose, give --cflag=-g or --cflag=-g0", p.DebugFlag)
		if p.Module, err = reader.Read(ctx, p.DebugFlag); err != nil {
			return p, err
		}
	}
	notes, err := review(p.Plan, p.Module, j.Session.Image.Manifest)
	for _, note := range slices.Concat(p.Notes, notes) {
		u.Note("%s", note)
	}
	if err != nil {
		return p, err
	}
	if p.Program == images.LLC {
		p.Lowering, p.args = lowering(p.args)
	}
	return j.WithInput(ctx, u, p, p.Module.Path)
}

func (j *Job) plan(ctx context.Context, u *ui.UI) (p Prepared, err error) {
	pipeline, err := parsePipeline(j.Passes)
	if err != nil {
		return p, err
	}
	asked := namedPasses(pipeline)
	choice := j.Choice
	choice.HasOptions, p.args = len(j.Args) > 0, j.Args
	// If the targets that mention the names do not have them, or need others, all are built.
	for _, wanted := range [][]string{asked, nil} {
		var partial bool
		if p.Built, partial, err = j.Compile(ctx, u, wanted); err != nil {
			return p, err
		}
		catalogue, failure := j.Discover(ctx, p.Built, asked)
		if failure != nil {
			return p, failure
		}
		p.Plan, err = MakePlan(j.facts(), catalogue, choice)
		// An -O3 among the arguments chooses the pipeline for a plugin that only hooks one.
		level := slices.IndexFunc(j.Args, func(arg string) bool { return standardPipeline.MatchString(OptionName(arg)) })
		if err == nil && len(pipeline) == 0 && p.Passes[0].Hooked && p.Program == images.Opt && level >= 0 {
			choice.Passes, p.args = j.Args[level:level+1], slices.Delete(slices.Clone(j.Args), level, level+1)
			p.Plan, err = MakePlan(j.facts(), catalogue, choice)
		}
		if !partial || err == nil && !p.Incomplete && len(p.Libraries) > len(j.Loads) {
			break
		}
	}
	return p, err
}

// prepareProbe has a new image compile the probe that a file will need, while the file is compiled.
func (j *Job) prepareProbe() {
	if j.Source.Kind != compile.Files {
		return
	}
	text, _ := j.View().ReadFile(j.Source.Paths[0], nil)
	for manager, sign := range map[discover.Manager]string{discover.New: compile.EntryPoint, discover.Legacy: "RegisterPass<"} {
		if bytes.Contains(text, []byte(sign)) {
			ahead(j, func(ctx context.Context) (string, error) { return j.finder().Prepare(ctx, manager) })
		}
	}
}

func (j *Job) reader(u *ui.UI) *input.Reader {
	r := &input.Reader{Session: j.Session, Memo: j.memo, UI: u, Input: j.Input, Lender: j.Lender}
	if j.In == "clang" {
		r.Flags = slices.Concat(j.Input.Flags, compile.MeaningFlags(j.Args))
		return r
	}
	r.OptFlags = j.ReadingFlags()
	return r
}
