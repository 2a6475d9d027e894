package session

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"strconv"

	"github.com/tcb-dev/tcb/internal/abi"
)

// Files reads a session's files in ranges. It is an abi.System.
type Files struct {
	ctx   context.Context
	agent *agent
}

// Files returns a reader that works until the context or the session ends.
func (s *Session) Files(ctx context.Context) *Files { return &Files{ctx, s.agent} }

type fileReply struct {
	path string
	size int64
	data []byte
}

func (f *Files) read(path string, offset int64, length int) (fileReply, error) {
	var answer []byte
	done := make(chan struct{})
	f.agent.request(readFrame, []string{path, strconv.FormatInt(offset, 10), strconv.Itoa(length)}, func(received frame) {
		switch received.kind {
		case dataFrame:
			answer = received.data
		case exitFrame:
			close(done)
		}
	})
	select {
	case <-done:
	case <-f.agent.ended:
		return fileReply{}, f.agent.err
	case <-f.ctx.Done():
		return fileReply{}, f.ctx.Err()
	}
	fields := bytes.SplitN(answer, []byte{0}, 3)
	if len(fields) < 3 {
		return fileReply{}, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	size, err := strconv.ParseInt(string(fields[1]), 10, 64)
	return fileReply{string(fields[0]), size, fields[2]}, err
}

// Open implements abi.System. The path must be absolute.
func (f *Files) Open(path string) (abi.File, error) {
	reply, err := f.read(path, 0, 0)
	return abi.File{ReaderAt: remoteFile{f, reply.path}, Closer: io.NopCloser(nil), Path: reply.path, Size: reply.size}, err
}

// LibraryPath implements abi.System.
func (f *Files) LibraryPath() string { return "" }

type remoteFile struct {
	files *Files
	path  string
}

func (r remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		reply, err := r.files.read(r.path, offset+int64(n), min(len(p)-n, maxData))
		if err != nil {
			return n, err
		}
		if len(reply.data) == 0 {
			return n, io.EOF
		}
		n += copy(p[n:], reply.data)
	}
	return n, nil
}
