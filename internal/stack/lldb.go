package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
)

// askLLDB runs one of the scripts for lldb, which reads a request and prints a reply. stdin is for a program that it runs.
func askLLDB(ctx context.Context, s *session.Session, script string, request any, stdin io.Reader, reply any) error {
	text, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if err := s.Run(ctx, []string{"sh", "-c", `exec cat >"$0"`, session.Scratch + "/request.json"}, bytes.NewReader(text), io.Discard, os.Stderr); err != nil {
		return err
	}
	lldb := "lldb-16"
	if s.Image.Manifest.Product == images.LLDB {
		lldb = "lldb"
	}
	var out bytes.Buffer
	load := fmt.Sprintf("command script import %s/lldb/%s.py", session.Scripts, script)
	if err := s.Run(ctx, []string{lldb, "--no-lldbinit", "--batch", "--source-quietly", "-o", load}, stdin, &out, os.Stderr); err != nil {
		return err
	}
	if err := json.Unmarshal(out.Bytes(), reply); err != nil {
		return fmt.Errorf("lldb failed: %.2000s", out.Bytes())
	}
	return nil
}
