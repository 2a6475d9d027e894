package store

import (
	"encoding/json"
	"strings"

	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/llb"
)

// watcher shows a solve's steps, and reads the lines that the build scripts address to tcb.
type watcher struct {
	display *ui.Display
	steps   map[string]*ui.Step
	cost    *Cost
}

func (w *watcher) Started(step string) {
	if step != llb.TransferStep {
		w.steps[step] = w.display.Start(step)
	}
}

func (w *watcher) Line(step, line string) bool {
	if text, ok := strings.CutPrefix(line, "cost: "); ok && step == llb.CompileStep {
		return json.Unmarshal([]byte(text), &w.cost) == nil
	}
	if text, ok := strings.CutPrefix(line, "note: "); ok && step == llb.CompileStep {
		w.display.Note("%s", text)
		return true
	}
	status, ok := strings.CutPrefix(line, "progress: ")
	if shown := w.steps[step]; ok && shown != nil {
		shown.Status(status)
	}
	return ok
}

func (w *watcher) Ended(step string, ran bool) {
	switch shown := w.steps[step]; {
	case shown == nil:
	case ran:
		shown.End()
	default:
		shown.Drop()
	}
}
