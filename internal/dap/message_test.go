package dap

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestReadsLargeMessagesAndOtherHeaders(t *testing.T) {
	var wire bytes.Buffer
	large := strings.Repeat("x", 5<<20)
	(&sender{out: &wire}).output("stdout", large)
	wire.WriteString("content-length: 9\r\nContent-Type: application/json\r\n\r\n{\"seq\":7}")
	from := bufio.NewReader(&wire)
	if m, err := readMessage(from); err != nil || m.Body["output"] != large {
		t.Fatal(err)
	}
	if m, err := readMessage(from); err != nil || m.Seq != 7 {
		t.Fatal(m, err)
	}
	if _, err := readMessage(from); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
	if _, err := readMessage(bufio.NewReader(strings.NewReader("Content-Length: 999999999999\r\n\r\n"))); err == nil || errors.Is(err, io.EOF) {
		t.Error(err)
	}
}
