package diagnose

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tcb-dev/tcb/internal/session"
)

const (
	// maxOutput limits each of the untransformed program's streams, and maxInput its stdin.
	maxOutput, maxInput = 256 << 20, 256 << 20
	// Another version may print this much more than twice the untransformed one's output, and take this much more than ten times its time.
	spareOutput, spareTime = 1 << 20, 2 * time.Second
)

// behaviour is what a program did.
type behaviour struct {
	status         session.ExitStatus
	stdout, stderr []byte
	// cutOff says why the program did not run to its end, if it did not.
	cutOff string
	took   time.Duration
}

// difference is empty if the two are the same.
func (b behaviour) difference(original behaviour) string {
	switch {
	case b.cutOff != "":
		return b.cutOff
	case b.status > 128 && b.status != original.status:
		return "it is ended by " + cmp.Or(signalNames[int(b.status-128)], fmt.Sprint("signal ", int(b.status-128)))
	case b.status != original.status:
		return fmt.Sprintf("its exit code is %d, not %d", int(b.status), int(original.status))
	}
	return cmp.Or(firstDifference("stdout", b.stdout, original.stdout), firstDifference("stderr", b.stderr, original.stderr))
}

func firstDifference(stream string, got, want []byte) string {
	if bytes.Equal(got, want) {
		return ""
	}
	at := 0
	for at < len(got) && at < len(want) && got[at] == want[at] {
		at++
	}
	const shown = 60
	start := max(bytes.LastIndexByte(got[:at], '\n')+1, at-shown/2)
	quote := func(text []byte) string {
		if start == len(text) {
			return "missing"
		}
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		return fmt.Sprintf("%q", line[:min(len(line), shown)])
	}
	return fmt.Sprintf("line %d of its %s is %s, not %s", 1+bytes.Count(got[:at], []byte("\n")), stream, quote(got), quote(want))
}

var errFlood = errors.New("too much output")

// limitedBuffer refuses to grow past a size.
type limitedBuffer struct {
	mu    sync.Mutex
	data  []byte
	limit int
}

func (l *limitedBuffer) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.data)+len(data) > l.limit {
		return 0, errFlood
	}
	l.data = append(l.data, data...)
	return len(data), nil
}

func (l *limitedBuffer) bytes() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.data
}

// observer runs versions of a program, each with the same input.
type observer struct {
	session *session.Session
	// command runs the program, or the user's test of it.
	command []string
	// stdin is the user's. The first run reads it, and the later ones read what input has kept of it.
	stdin *os.File
	input limitedBuffer
	runs  int
}

// observe runs the program within limits.
func (o *observer) observe(ctx context.Context, timeout time.Duration, outputLimit int) (b behaviour, err error) {
	o.runs++
	source := io.Reader(bytes.NewReader(o.input.bytes()))
	if o.stdin != nil {
		o.input.limit = maxInput
		source, o.stdin = io.TeeReader(o.stdin, &o.input), nil
	}
	stdin, feed, err := os.Pipe()
	if err != nil {
		return b, err
	}
	defer stdin.Close()
	go func() {
		defer feed.Close()
		_, _ = io.Copy(feed, source)
	}()
	stdout, stderr := &limitedBuffer{limit: outputLimit}, &limitedBuffer{limit: outputLimit}
	// timeout also ends the program's children, and one that ignores the request to end.
	args := slices.Concat([]string{"timeout", "--kill-after=0.2", fmt.Sprint(timeout.Seconds())}, o.command)
	start := time.Now()
	err = o.session.Call(ctx, session.Command{Args: args, Env: []string{"PROGRAM=" + programPath}, Stdin: stdin, Stdout: stdout, Stderr: stderr})
	b.stdout, b.stderr, b.took = stdout.bytes(), stderr.bytes(), time.Since(start)
	switch {
	case errors.Is(err, errFlood):
		b.cutOff = fmt.Sprintf("it prints more than %d MiB, and was cut off", outputLimit>>20)
	case err != nil && !errors.As(err, &b.status):
		return b, err
	case b.took >= timeout && b.status != 0:
		b.cutOff = fmt.Sprintf("it runs for more than %s, and was cut off", timeout.Round(100*time.Millisecond))
	}
	return b, nil
}
