package diagnose

import (
	"bytes"
	"io"
)

// dumpStarts are the first words of what LLVM prints when it crashes.
var dumpStarts = [][]byte{[]byte("PLEASE submit a bug report"), []byte("Stack dump:\n")}

const maxHeld = 1 << 20

// dumpFilter passes a program's stderr on as it comes, but holds back a crash dump until it is known whose fault that is.
type dumpFilter struct {
	to     io.Writer
	held   []byte
	inDump bool
	// inLine says that what has been passed on ends within a line.
	inLine bool
}

func (d *dumpFilter) Write(data []byte) (int, error) {
	d.held = append(d.held, data...)
	// So much text is no dump, but a pass that prints the same words.
	if len(d.held) > maxHeld {
		return len(data), d.release()
	}
	if d.inDump {
		return len(data), nil
	}
	free := len(d.held)
	for _, start := range dumpStarts {
		if i := bytes.Index(d.held, start); i >= 0 {
			free, d.inDump = min(free, i), true
		}
		// The words may come in pieces.
		for length := 1; length < len(start); length++ {
			if bytes.HasSuffix(d.held, start[:length]) {
				free = min(free, len(d.held)-length)
			}
		}
	}
	return len(data), d.passOn(free)
}

func (d *dumpFilter) passOn(length int) error {
	if length == 0 {
		return nil
	}
	_, err := d.to.Write(d.held[:length])
	d.held, d.inLine = d.held[length:], d.held[length-1] != '\n'
	return err
}

// release prints what has been held back.
func (d *dumpFilter) release() error {
	d.inDump = false
	return d.passOn(len(d.held))
}

// tail keeps the end of a stream.
type tail struct{ text []byte }

func (t *tail) Write(data []byte) (int, error) {
	if t.text = append(t.text, data...); len(t.text) > 2*maxHeld {
		t.text = bytes.Clone(t.text[len(t.text)-maxHeld:])
	}
	return len(data), nil
}

func (t *tail) String() string { return string(t.text) }
