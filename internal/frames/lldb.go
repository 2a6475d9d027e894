// Package frames holds what `tcb trace` and `tcb symbolize` share: it demangles function names,
// and runs the LLDB scripts that turn addresses into functions and source lines.
package frames

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/session"
)

//go:embed scripts
var scripts embed.FS

// Scripts returns what session.Spec needs for Ask to run one of a feature's scripts.
func Scripts(feature fs.FS) []fs.FS { return []fs.FS{debugger.Scripts, scripts, feature} }

// Frame is a source line within a function, as lldb_places.py reports it. Files and lines are empty without debug info.
type Frame struct {
	// Function may be mangled.
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// StartFile and StartLine are where the function begins. Both are empty for an inlined function.
	StartFile string `json:"start_file"`
	StartLine int    `json:"start_line"`
}

// Ask runs an LLDB script that reads a request and prints a reply. stdin is for a program that the script runs, and may be nil.
func Ask(ctx context.Context, s *session.Session, script string, request any, stdin *os.File, reply any) error {
	text, err := json.Marshal(request)
	if err != nil {
		return err
	}
	path, _ := s.Mounts.OnHost(session.Work + "/request.json")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		return err
	}
	lldb := "lldb-16"
	if s.Image.Manifest.Product == images.LLDB {
		lldb = "lldb"
	}
	var out bytes.Buffer
	load := fmt.Sprintf("command script import %s/lldb/%s.py", session.Scripts, script)
	args := []string{lldb, "--no-lldbinit", "--batch", "--source-quietly", "-o", load}
	if err := s.Call(ctx, session.Command{Args: args, Stdin: stdin, Stdout: &out, Stderr: s.Host.UI.Err}); err != nil {
		return err
	}
	if err := json.Unmarshal(out.Bytes(), reply); err != nil {
		return fmt.Errorf("lldb failed: %.2000s", out.Bytes())
	}
	return nil
}
