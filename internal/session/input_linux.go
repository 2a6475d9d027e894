package session

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func init() { peekPipe = tee }

// tee copies the waiting bytes of a pipe, and leaves them in it.
func tee(pipe *os.File, buffer []byte) (int, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer read.Close()
	defer write.Close()
	for {
		n, err := unix.Tee(int(pipe.Fd()), int(write.Fd()), len(buffer), 0)
		switch {
		case errors.Is(err, unix.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLIN}}, -1)
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		default:
			return io.ReadFull(read, buffer[:n])
		}
	}
}
