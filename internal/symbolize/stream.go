package symbolize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxDump is the most that is resolved at once, in bytes.
const maxDump = 64 << 20

// pause is how long a live stream must be silent for its lines so far to count as whole.
const pause = 300 * time.Millisecond

// eachPart passes on an input as UTF-8. A live one is cut at the end of a line wherever it pauses, or has run for some seconds and
// is between two stacks.
func eachPart(ctx context.Context, from io.Reader, isLive bool, use func(text string) error) error {
	chunks, failure := make(chan []byte), make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A read of stdin cannot be interrupted, so it is left to this.
	go func() {
		decoded := transform.NewReader(from, unicode.BOMOverride(transform.Nop))
		for {
			chunk := make([]byte, 1<<12)
			n, err := decoded.Read(chunk)
			select {
			case chunks <- chunk[:n]:
			case <-ctx.Done():
				return
			}
			if err != nil {
				failure <- err
				return
			}
		}
	}()
	var text []byte
	for since := time.Now(); ; {
		isDue := false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-failure:
			if !errors.Is(err, io.EOF) {
				return fmt.Errorf("cannot read the dump: %w", err)
			}
			return use(string(text))
		case chunk := <-chunks:
			if text = append(text, chunk...); len(text) > maxDump {
				return fmt.Errorf("the dump is larger than the limit of %d MiB; cut it down to the crash", maxDump>>20)
			}
			isDue = time.Since(since) > 10*pause && !endsInStack(text)
		case <-time.After(pause):
			isDue = true
		}
		if !isLive || !isDue {
			continue
		}
		if end := bytes.LastIndexByte(text, '\n') + 1; end > 0 {
			if err := use(string(text[:end])); err != nil {
				return err
			}
			text, since = bytes.Clone(text[end:]), time.Now()
		}
	}
}

func endsInStack(text []byte) bool {
	lines := bytes.Split(text[max(0, len(text)-1<<12):], []byte("\n"))
	return len(lines) < 2 || parseFrame(string(lines[len(lines)-2])) != nil
}
