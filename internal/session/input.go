package session

import (
	"context"
	"io"
	"os"
)

// input passes a file to a program without consuming more of it than the program reads, so that
// `while read line; do tcb shell -- COMMAND; done` sees every line. That is possible for a regular file, and on Linux for a pipe.
type input struct {
	file *os.File
	// peek returns the next bytes. skip is nil if that consumes them.
	peek     func([]byte) (int, error)
	skip     func(int64)
	consumed chan struct{}
}

func newInput(file *os.File) *input {
	in := &input{file: file, peek: file.Read, consumed: make(chan struct{}, 1)}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		in.peek = func(buffer []byte) (int, error) {
			offset, _ := file.Seek(0, io.SeekCurrent)
			return file.ReadAt(buffer, offset)
		}
		in.skip = func(n int64) { _, _ = file.Seek(n, io.SeekCurrent) }
	case info.Mode().Type() == os.ModeNamedPipe && peekPipe != nil:
		in.peek = func(buffer []byte) (int, error) { return peekPipe(file, buffer) }
		in.skip = func(n int64) { _, _ = io.CopyN(io.Discard, file, n) }
	}
	return in
}

// peekPipe is nil on a system that cannot look into a pipe.
var peekPipe func(pipe *os.File, buffer []byte) (int, error)

func (in *input) feed(ctx context.Context, to *agent, channel uint32) {
	defer to.send(endFrame, channel, nil)
	if in.file == nil {
		return
	}
	for buffer := make([]byte, maxData); ctx.Err() == nil; {
		n, _ := in.peek(buffer)
		if n <= 0 {
			return
		}
		to.send(dataFrame, channel, buffer[:n])
		select {
		case <-in.consumed:
		case <-ctx.Done():
		}
	}
}

func (in *input) consume(n int) {
	if in.skip != nil {
		in.skip(int64(n))
	}
	select {
	case in.consumed <- struct{}{}:
	default:
	}
}
