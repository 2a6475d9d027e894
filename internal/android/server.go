package android

import (
	"context"
	"crypto/rand"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/ndk"
)

// server is an lldb-server on the device. It listens on an abstract socket of its own, and ends when tcb's connection does.
type server struct {
	*job
	device adb.Device
	socket string
	log    log
	// ended is closed when lldb-server has exited, with this status.
	ended  chan struct{}
	status string
}

// install puts the server for an architecture on the device, unless it is already there, and returns its path.
func (d *debugging) install(ctx context.Context, as user, machine elf.Machine) (string, error) {
	arch, servers := ndk.Architectures[machine], d.servers.Manifest.Servers
	file, ok := servers[arch]
	if !ok {
		return "", fmt.Errorf("the process is %v, and %s has servers only for %s; give a whole NDK with --ndk",
			machine, d.servers.Manifest.ShortName(), strings.Join(slices.Sorted(maps.Keys(servers)), ", "))
	}
	path := fmt.Sprintf("%s/.tcb/lldb-server-%.12s", as.home, file.SHA256)
	if _, err := as.output(ctx, "sh", "-c", `[ -x "$0" ]`, path); !errors.As(err, new(adb.Failure)) {
		return path, err
	}
	defer d.ui.Start("send lldb-server to the device").Drop()
	content, write := io.Pipe()
	defer content.Close()
	read := make(chan error, 1)
	go func() {
		err := d.host.ReadImageFile(ctx, d.servers, images.ServerDir+"/"+arch+"/lldb-server", write)
		read <- err
		write.CloseWithError(err)
	}()
	_, err := as.Output(ctx, content, as.command(script("install.sh", path, fmt.Sprint(file.Size)))...)
	content.Close()
	readErr := <-read
	if err != nil {
		if errors.Is(readErr, io.ErrClosedPipe) {
			readErr = nil
		}
		return "", fmt.Errorf("cannot put lldb-server at %s: %w", path, errors.Join(readErr, err))
	}
	return path, nil
}

// serve starts a server. arguments gets the address on which it is to listen.
func (d *debugging) serve(ctx context.Context, as user, machine elf.Machine, arguments func(address string) []string) (*server, error) {
	path, err := d.install(ctx, as, machine)
	if err != nil {
		return nil, err
	}
	name := "tcb." + rand.Text()
	s := &server{device: as.Device, socket: "/" + name, ended: make(chan struct{})}
	args := append([]string{path, as.home + "/.tcb/" + name}, arguments("unix-abstract://"+s.socket)...)
	if s.job, err = as.start(d.life, false, &s.log, script("serve.sh", args...)); err != nil {
		return nil, err
	}
	go func() {
		defer close(s.ended)
		s.status, _ = s.line()
	}()
	return s, nil
}

// killOnExit sets the process to kill when the server ends. 0 means none.
func (s *server) killOnExit(pid int) { _, _ = fmt.Fprintf(s, "%.0d\n", pid) }

// dial retries until the server listens. The server accepts only one connection, so a probe would use that up.
func (s *server) dial(ctx context.Context) (net.Conn, error) {
	for deadline := time.Now().Add(time.Minute); ; {
		conn, err := s.device.Dial(ctx, "localabstract:"+s.socket)
		if !errors.Is(err, adb.Closed) || time.Now().After(deadline) {
			return conn, err
		}
		select {
		case <-s.ended:
			return nil, errors.Join(errors.New("lldb-server has ended"), s.failure())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// failure returns the server's output if it has failed. LLDB would only report a failed handshake.
func (s *server) failure() error {
	select {
	case <-s.ended:
		if s.status != "0" && s.status+s.log.String() != "" {
			return fmt.Errorf("lldb-server failed on the device with status %s: %s", s.status, s.log.String())
		}
	default:
	}
	return nil
}
