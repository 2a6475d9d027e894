// Package compile turns C++ files, a CMake project or a Make project into plugins that a toolchain's opt can load.
//
// The project's own build system always starts from nothing, so it has no dates to be misled by. Package memo makes that cheap:
// each call of the compiler, and the build as a whole, is repeated only if something that it looked at has changed.
package compile

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Scripts are the shim and the CMake files, for session.Spec.
//
//go:embed scripts
var Scripts embed.FS

// Jobs is how many compilers or probes run at once.
var Jobs = runtime.NumCPU()

// buildDir is where a session builds.
const buildDir = session.Work + "/build"

// Compiler builds one source in a session, as often as it is asked.
type Compiler struct {
	Session *session.Session
	Memo    *memo.Memo
	Source  Source
	// Visible are the paths that a project's build may read. It has nothing else of the session's, such as the input.
	Visible []string
	// UI gets progress and the compiler's messages, which are in colour if Colour is set.
	UI     *ui.UI
	Colour bool

	said sync.Map
	// builder runs a project's build system, with the directory copied as a copy if that is not empty.
	builder *session.Session
	closing sync.Mutex
	copied  string
}

// Result is what a source gives.
type Result struct {
	// Libraries are the plugins, and the shared libraries that they use.
	Libraries []Library
	Commands  []Command
	// Notes say which of the user's flags were overridden.
	Notes []string
	// Clash lists C++ files that each define llvmGetPassPluginInfo, of which the plugin has only the first.
	Clash []string
}

func (r *Result) add(s step) {
	r.Commands = append(r.Commands, s.Commands...)
	r.Notes = append(r.Notes, s.Notes...)
}

// Compile builds the source. Of a CMake project it builds only the targets that mention one of some pass names, if any does;
// partial then says that others were left out.
func (c *Compiler) Compile(ctx context.Context, passes []string) (result Result, partial bool, err error) {
	switch c.Source.Kind {
	case Files:
		result, err = c.compileFiles(ctx)
	case CMake, Make:
		result, partial, err = c.compileProject(ctx, passes)
	}
	for _, note := range result.Notes {
		c.say(note)
	}
	return result, partial, err
}

// say gives a note once.
func (c *Compiler) say(note string) {
	if _, said := c.said.LoadOrStore(note, true); !said {
		c.UI.Note("%s", note)
	}
}

func (c *Compiler) facts() images.Facts { return c.Session.Image.Manifest.Facts }

func (c *Compiler) compileFiles(ctx context.Context) (result Result, err error) {
	view := memo.View{Mounts: c.Session.Mounts}
	if err := view.Reset(buildDir); err != nil {
		return result, err
	}
	objects, steps := make([]string, len(c.Source.Paths)), make([]step, len(c.Source.Paths))
	var group errgroup.Group
	group.SetLimit(Jobs)
	for i, path := range c.Source.Paths {
		objects[i] = buildDir + "/" + memo.Digest(path) + ".o"
		group.Go(func() (err error) {
			steps[i], err = c.run(ctx, c.Session, invocation{cxx: true, dir: c.Session.Dir, args: []string{"-c", "-x", "c++", path, "-o", objects[i]}}, nil)
			c.UI.Print(steps[i].messages)
			return Explain(err, "%s does not compile%s", Nearby(c.Session.Dir, path), Advice(steps[i].messages))
		})
	}
	err = group.Wait()
	for _, s := range steps {
		result.add(s)
	}
	if err != nil {
		return result, err
	}
	first := filepath.Base(c.Source.Paths[0])
	plugin := buildDir + "/" + strings.TrimSuffix(strings.TrimSuffix(first, filepath.Ext(first)), ".so") + ".so"
	linked, err := c.run(ctx, c.Session, invocation{cxx: true, dir: c.Session.Dir, args: slices.Concat([]string{"-shared"}, objects, []string{"-o", plugin})}, nil)
	c.UI.Print(linked.messages)
	result.add(linked)
	if err != nil {
		return result, Explain(err, "the pass does not link%s", Advice(linked.messages))
	}
	for i := 0; len(objects) > 1 && i < len(objects); i++ {
		if definesEntry(view, objects[i]) {
			result.Clash = append(result.Clash, Nearby(c.Session.Dir, c.Source.Paths[i]))
		}
	}
	if len(result.Clash) == 1 {
		result.Clash = nil
	}
	result.Libraries, err = publish(view, []string{plugin}, nil)
	return result, err
}

// Close ends the container that built a project.
func (c *Compiler) Close() {
	c.closing.Lock()
	defer c.closing.Unlock()
	if c.builder != nil {
		_ = c.builder.Close()
		c.builder = nil
	}
}

// Explain replaces the bare exit code of a program, which has printed its own messages, with what that means. Other errors stay.
func Explain(err error, format string, args ...any) error {
	status, ok := errors.AsType[session.ExitStatus](err)
	switch {
	case !ok:
		return err
	case status == session.Killed:
		return fmt.Errorf(format+": a program was killed, perhaps for lack of memory; see what the engine has with: tcb doctor", args...)
	}
	return fmt.Errorf(format, args...)
}

// Nearby writes a path as the user would, relative to dir if it lies under that.
func Nearby(dir, path string) string {
	relative, err := filepath.Rel(dir, path)
	switch {
	case err != nil || !filepath.IsLocal(relative):
		return path
	case strings.HasPrefix(relative, "-") || strings.HasPrefix(relative, "@"):
		return "./" + relative
	}
	return relative
}
