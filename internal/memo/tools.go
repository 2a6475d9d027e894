package memo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// Scripts holds the tracer's source, for session.Spec.
//
//go:embed scripts
var Scripts embed.FS

func source(name string) string { return session.Scripts + "/native/" + name }

// toolbox makes the files that all projects share. It makes them in a container of its own, where no project's code runs.
type toolbox struct {
	tools sync.Map

	making sync.Mutex
	maker  *session.Session
}

// Tool is a directory of files that are made from the image alone.
type Tool struct {
	// Dir is its path in a session, and HostDir on the host.
	Dir, HostDir string
}

// ToolDir is where a session has the tool of a name, once it is made.
func ToolDir(name string) string { return session.Tools + "/" + name + "/files" }

// Tool returns a tool, and calls fill if it is missing or damaged. The name must follow from all that fill depends on.
func (m *Memo) Tool(ctx context.Context, name string, fill func(maker *session.Session, tool Tool) error) (Tool, error) {
	get, _ := m.tools.LoadOrStore(name, sync.OnceValues(func() (Tool, error) { return m.makeTool(ctx, name, fill) }))
	tool, err := get.(func() (Tool, error))()
	if err != nil {
		m.tools.Delete(name)
	}
	return tool, err
}

func (m *Memo) makeTool(ctx context.Context, name string, fill func(*session.Session, Tool) error) (Tool, error) {
	entry, err := m.session.Entry(workdir.Tools, name)
	if err != nil {
		return Tool{}, err
	}
	m.session.Defer(entry.Close)
	unlock, err := entry.Lock(ctx)
	if err != nil {
		return Tool{}, err
	}
	defer unlock()
	tool := Tool{ToolDir(name), entry.Files}
	if workdir.ReadSeal(entry.Path("seal")).Matches(entry.Files) {
		return tool, nil
	}
	defer entry.Measure()
	if err := entry.Clear(); err != nil {
		return tool, err
	}
	maker, err := m.openMaker(ctx)
	if err != nil {
		return tool, err
	}
	if err := fill(maker, tool); err != nil {
		return tool, err
	}
	return tool, workdir.SealOf(entry.Files).Write(entry.Path("seal"))
}

func (m *Memo) openMaker(ctx context.Context) (maker *session.Session, err error) {
	m.making.Lock()
	defer m.making.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if m.maker == nil {
		m.maker, err = m.session.OpenToolmaker(ctx)
	}
	return m.maker, err
}

// Close ends the container that makes tools, if one was started.
func (m *Memo) Close() {
	m.making.Lock()
	defer m.making.Unlock()
	if m.maker != nil {
		_ = m.maker.Close()
		m.maker = nil
	}
}

// Native is a small program or library of tcb's, which is compiled for each image.
type Native struct {
	Name string
	// Args are the compiler's command line, without -o.
	Args []string
	// Slow says that the user should hear why they wait.
	Slow bool
}

// Native returns the path of a compiled program or library. sources are the embedded files that the session has it from.
func (m *Memo) Native(ctx context.Context, sources fs.FS, native Native) (string, error) {
	dir, err := fs.Sub(sources, "scripts/native")
	if err != nil {
		return "", err
	}
	tool, err := m.Tool(ctx, "native-"+Digest(session.Digest(dir), native), func(maker *session.Session, tool Tool) error {
		what := strings.ReplaceAll(strings.TrimSuffix(native.Name, ".so"), "_", " ")
		if native.Slow {
			m.session.Host.UI.Note("first use of this toolchain: building tcb's %s", what)
		}
		messages, err := maker.Output(ctx, append(native.Args, "-fuse-ld=lld-16", "-o", tool.Dir+"/"+native.Name)...)
		if err != nil {
			return fmt.Errorf("tcb's %s does not compile with this toolchain, so use it through tcb shell: %v\n%s", what, err, messages) //nolint:errorlint // An ExitStatus would hide the message.
		}
		return nil
	})
	return tool.Dir + "/" + native.Name, err
}
