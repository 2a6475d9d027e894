package dap

import (
	"bufio"
	"bytes"
	"testing"
)

func TestConsoleKeepsCharactersWhole(t *testing.T) {
	var sent bytes.Buffer
	c := newConsole(&sender{out: &sent}, "stdout")
	for _, b := range []byte("é世😀\xff.") {
		if n, err := c.Write([]byte{b}); n != 1 || err != nil {
			t.Fatal(n, err)
		}
	}
	var shown string
	for from := bufio.NewReader(&sent); ; {
		m, err := readMessage(from)
		if err != nil {
			break
		}
		shown += text(m.Body["output"])
	}
	if shown != "é世😀\ufffd." {
		t.Errorf("%q", shown)
	}
}
