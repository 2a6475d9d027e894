package adb

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"syscall"
)

const maxPath, maxData = 1024, 64 << 10

// Files is a connection for copying files to a device. After an error it is of no more use.
type Files struct {
	net.Conn
	out *bufio.Writer
}

// Stat is what the device says of a path. Mode is 0 if there is nothing, and Size is modulo 4 GiB.
type Stat struct{ Mode, Size, Time uint32 }

// IsDir reports whether the path is a folder.
func (s Stat) IsDir() bool { return s.Mode&syscall.S_IFMT == syscall.S_IFDIR }

// Files opens a connection.
func (d Device) Files(ctx context.Context) (*Files, error) {
	conn, err := d.Dial(ctx, "sync:")
	return &Files{conn, bufio.NewWriterSize(conn, 4*maxData)}, err
}

// put buffers a packet. Flush reports any error.
func (f *Files) put(id string, number uint32, data []byte) {
	_, _ = f.out.Write(binary.LittleEndian.AppendUint32([]byte(id), number))
	_, _ = f.out.Write(data)
}

func (f *Files) begin(id, path string) error {
	if len(path) > maxPath {
		return fmt.Errorf("adb takes paths of at most %d bytes", maxPath)
	}
	f.put(id, uint32(len(path)), []byte(path))
	return nil
}

// Stat looks at a path, and does not follow a link at its end.
func (f *Files) Stat(path string) (Stat, error) {
	var reply struct {
		ID [4]byte
		Stat
	}
	if err := f.begin("STAT", path); err != nil {
		return Stat{}, err
	}
	if f.out.Flush() != nil || binary.Read(f, binary.LittleEndian, &reply) != nil {
		return Stat{}, ErrCut
	}
	return reply.Stat, nil
}

// Send copies a file with its mode and time, and makes the folders above it. It tells progress of each block.
func (f *Files) Send(local, remote string, progress func(bytes int)) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := f.begin("SEND", fmt.Sprintf("%s,%d", remote, syscall.S_IFREG|info.Mode()&fs.ModePerm)); err != nil {
		return err
	}
	block := make([]byte, maxData)
	for f.out.Flush() == nil {
		n, err := file.Read(block)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		f.put("DATA", uint32(n), block[:n])
		progress(n)
	}
	f.put("DONE", uint32(info.ModTime().Unix()), nil)
	// A device that refuses may stop reading, and its reason is still to be had.
	_ = f.out.Flush()
	var reply struct {
		ID   [4]byte
		Size uint32
	}
	if binary.Read(f, binary.LittleEndian, &reply) != nil {
		return ErrCut
	}
	if string(reply.ID[:]) == "OKAY" {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(f, int64(min(reply.Size, maxData))))
	return Refusal(reason)
}
