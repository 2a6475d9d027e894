package session

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/tcb-dev/tcb/internal/abi"
)

// Files reads a session's files in ranges, through one process in it. It is an abi.System.
type Files struct {
	requests *io.PipeWriter
	replies  *bufio.Reader
}

// Files starts the reader, which ends with the session.
func (s *Session) Files(ctx context.Context) *Files {
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	go func() {
		err := cmp.Or(s.Run(ctx, Python("serve_files.py"), stdin, stdout, os.Stderr), io.ErrUnexpectedEOF)
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	return &Files{requests, bufio.NewReader(replies)}
}

type fileReply struct {
	// Path is empty if there is no such file.
	Path         string
	Size, Length int64
}

func (f *Files) read(path string, offset int64, into []byte) (fileReply, error) {
	var reply fileReply
	if err := json.NewEncoder(f.requests).Encode([]any{path, offset, len(into)}); err != nil {
		return reply, err
	}
	line, err := f.replies.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &reply)
	}
	switch {
	case err != nil:
		return reply, err
	case reply.Path == "":
		return reply, fs.ErrNotExist
	case reply.Length > int64(len(into)):
		return reply, errors.New("the session sent more than was asked for")
	}
	_, err = io.ReadFull(f.replies, into[:reply.Length])
	return reply, err
}

// Open implements abi.System.
func (f *Files) Open(path string) (abi.File, error) {
	reply, err := f.read(path, 0, nil)
	return abi.File{ReaderAt: remoteFile{f, reply.Path}, Closer: io.NopCloser(nil), Path: reply.Path, Size: reply.Size}, err
}

// LibraryPath implements abi.System.
func (f *Files) LibraryPath() string { return "" }

type remoteFile struct {
	files *Files
	path  string
}

func (r remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	reply, err := r.files.read(r.path, offset, p)
	if err == nil && reply.Length < int64(len(p)) {
		err = io.EOF
	}
	return int(reply.Length), err
}
