package dap

import (
	"io"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// console is a writer whose text reaches the editor as output events.
type console struct {
	mu sync.Mutex
	// decoder holds back the start of a character until the rest is written, since JSON cannot carry half of one.
	decoder io.Writer
}

func newConsole(editor *sender, category string) *console {
	return &console{decoder: transform.NewWriter(events{editor, category}, unicode.UTF8.NewDecoder())}
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.decoder.Write(p)
}

// events sends each write as one output event.
type events struct {
	editor   *sender
	category string
}

func (e events) Write(p []byte) (int, error) {
	if len(p) > 0 {
		e.editor.output(e.category, strings.ReplaceAll(string(p), "\r\n", "\n"))
	}
	return len(p), nil
}
