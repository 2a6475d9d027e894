package dap

import (
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
)

// mark follows the text that flush waits for. Unicode keeps it for such uses.
const mark = "\ufdd0"

// console turns what this process writes to one of its standard streams into output events.
type console struct {
	*os.File
	flushing sync.Mutex
	reached  chan struct{}
}

func newConsole(editor *sender, category string) (*console, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &console{File: write, reached: make(chan struct{}, 1)}
	// The decoder ends each read with a whole character.
	go c.show(unicode.UTF8.NewDecoder().Reader(read), func(text string) { editor.output(category, text) })
	return c, nil
}

func (c *console) show(from io.Reader, send func(string)) {
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		if text := strings.NewReplacer(mark, "", "\r\n", "\n").Replace(string(buffer[:n])); text != "" {
			send(text)
		}
		if strings.Contains(string(buffer[:n]), mark) && len(c.reached) == 0 {
			c.reached <- struct{}{}
		}
		if err != nil {
			return
		}
	}
}

// flush waits until all that was written has been sent.
func (c *console) flush() {
	c.flushing.Lock()
	defer c.flushing.Unlock()
	if _, err := c.WriteString(mark); err == nil {
		<-c.reached
	}
}
