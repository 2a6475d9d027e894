package android

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/tcb-dev/tcb/internal/session"
)

// The ports on which an LLDB in a container finds its adb server and tcb.
const (
	adbPort     = 5037
	controlPort = 5038
)

const loadScript = "command script import " + session.Scripts + "/lldb/lldb_device.py"

// contained is LLDB in its container, for the terminal or for an editor.
type contained struct {
	*session.Session
	editor  session.Editor
	running bool
	// lldb is nil for an editor. On a terminal, LLDB starts early and waits for its plan.
	lldb *session.Foreground
}

func (d *debugging) startDebugger(ctx context.Context, roots []string) (frontend, error) {
	if d.CommandFile != "" {
		return d.expectOwnLLDB()
	}
	for _, m := range d.SourceMap {
		roots = append(roots, m.To)
	}
	spec := d.Session.Spec(d.lldb)
	spec.Reads = append(spec.Reads, session.WithNeighbours(roots...)...)
	spec.Named, spec.Scripts = session.NamedFiles(spec.Dir, d.Commands), sessionScripts
	s, err := d.host.OpenAnywhere(ctx, spec)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(d.Session.Reads, d.Session.Writes) {
		if _, mounted := s.Mounts.Find(path); !mounted {
			d.ui.Note("%s is not mounted, since the engine cannot see it or the toolchain uses that path", path)
		}
	}
	c := &contained{Session: s, editor: d.editor}
	if d.editor == nil {
		if c.lldb, err = s.Start(d.life, []string{"lldb", "--source-quietly", "-o", loadScript, "-o", "tcb-start"}, !d.Batch); err != nil {
			_ = s.Close()
			return nil, err
		}
	}
	return c, nil
}

func (c *contained) listen(port uint32, handler func(io.ReadWriteCloser)) (uint32, error) {
	c.Listen(port, handler)
	return port, nil
}

func (c *contained) unlisten(port uint32) { c.Unlisten(port) }

func (c *contained) ports() (adb, control uint32) { return adbPort, controlPort }

func (c *contained) provide(ctx context.Context, p *plan, files []string) error {
	p.Scratch, c.running = session.Scratch, !p.Fresh
	return c.Provide(ctx, files)
}

func (c *contained) wait(ctx context.Context, talk *conversation) error {
	if c.editor == nil {
		c.lldb.OnSignal = func(signal os.Signal) { talk.askToEnd(session.SignalStatus(signal)) }
		return c.lldb.Wait(ctx)
	}
	defer context.AfterFunc(ctx, func() { talk.askToEnd(ctx.Err()) })()
	return c.editor(context.WithoutCancel(ctx), session.Adapter{
		Session: c.Session, Command: []string{"lldb-dap"}, Request: "attach", Running: c.running,
		Arguments: map[string]any{"initCommands": []string{loadScript, "tcb-connect"}, "attachCommands": []string{"tcb-attach"}},
	})
}
