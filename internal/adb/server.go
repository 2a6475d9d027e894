// Package adb speaks the wire protocol of the user's adb server. It never stops that server, whatever its version.
package adb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const answerTimeout = 15 * time.Second

// Server is the address of an adb server.
type Server struct {
	network, address string
	// local says that adb could start it.
	local bool
}

// Locate finds the server as the adb command does.
func Locate() (Server, error) {
	socket := os.Getenv("ADB_SERVER_SOCKET")
	host, port := os.Getenv("ANDROID_ADB_SERVER_ADDRESS"), cmp.Or(os.Getenv("ANDROID_ADB_SERVER_PORT"), "5037")
	switch kind, place, _ := strings.Cut(socket, ":"); {
	case socket == "":
	case kind == "localfilesystem":
		return Server{"unix", place, true}, nil
	case kind == "localabstract":
		return Server{"unix", "@" + place, true}, nil
	case kind == "tcp" && strings.Contains(place, ":"):
		host, port, _ = net.SplitHostPort(place)
	case kind == "tcp":
		host, port = "", place
	default:
		return Server{}, fmt.Errorf("ADB_SERVER_SOCKET is %q; it takes tcp:HOST:PORT, tcp:PORT or localfilesystem:PATH", socket)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return Server{}, fmt.Errorf("%q is not a port; correct ADB_SERVER_SOCKET or ANDROID_ADB_SERVER_PORT", port)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	return Server{"tcp", net.JoinHostPort(host, port), host == "127.0.0.1"}, nil
}

// Refusal is the server's reason for not serving a request.
type Refusal string

func (r Refusal) Error() string { return "adb: " + string(r) }

// Closed is the refusal for a socket on which nothing listens.
const Closed Refusal = "closed"

// ReadMessage reads a text that its length precedes.
func ReadMessage(r io.Reader) (string, error) {
	digits := make([]byte, 4)
	if _, err := io.ReadFull(r, digits); err != nil {
		return "", err
	}
	size, err := strconv.ParseUint(string(digits), 16, 16)
	if err != nil {
		return "", errNotAdb
	}
	text := make([]byte, size)
	_, err = io.ReadFull(r, text)
	return string(text), err
}

var errNotAdb = errors.New("the other side does not speak adb's protocol")

// Message puts a text's length before it.
func Message(text string) string { return fmt.Sprintf("%04x%s", len(text), text) }

// connection is closed when its context ends.
type connection struct {
	net.Conn
	release func() bool
}

func (c connection) Close() error {
	c.release()
	return c.Conn.Close()
}

// request sends requests on a new connection, and returns it once all are accepted.
func (s Server) request(ctx context.Context, requests ...string) (net.Conn, error) {
	raw, err := (&net.Dialer{Timeout: answerTimeout}).DialContext(ctx, s.network, s.address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the adb server at %s: %w", s.address, err)
	}
	conn := connection{raw, context.AfterFunc(ctx, func() { raw.Close() })}
	_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	for _, request := range requests {
		if err := ask(conn, request); err != nil {
			conn.Close()
			if !errors.As(err, new(Refusal)) {
				err = fmt.Errorf("no answer through the adb server at %s: %w", s.address, err)
			}
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	return conn, conn.SetDeadline(time.Time{})
}

func ask(conn net.Conn, request string) error {
	if len(request) > 0xffff {
		return Refusal("a command with its arguments may have at most 65535 bytes")
	}
	if _, err := io.WriteString(conn, Message(request)); err != nil {
		return err
	}
	status := make([]byte, 4)
	if _, err := io.ReadFull(conn, status); err != nil {
		return err
	}
	switch string(status) {
	case "OKAY":
		return nil
	case "FAIL":
		reason, err := ReadMessage(conn)
		return cmp.Or[error](err, Refusal(reason))
	}
	return errNotAdb
}

func (s Server) query(ctx context.Context, request string) (string, error) {
	conn, err := s.request(ctx, request)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	return ReadMessage(conn)
}

// list returns the server's list of devices. If no server runs, it starts one.
func (s Server) list(ctx context.Context) (string, error) {
	text, err := s.query(ctx, "host:devices")
	switch {
	case !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.ENOENT):
		return text, err
	case !s.local:
		return "", fmt.Errorf("%w\nOn that machine, start one that takes connections from others with: adb -a start-server", err)
	}
	if err := s.start(ctx); err != nil {
		return "", err
	}
	return s.query(ctx, "host:devices")
}

func (s Server) start(ctx context.Context) error {
	places := []string{"adb"}
	for _, name := range []string{"ANDROID_HOME", "ANDROID_SDK_ROOT"} {
		if sdk := os.Getenv(name); sdk != "" {
			places = append(places, filepath.Join(sdk, "platform-tools/adb"))
		}
	}
	socket := "localfilesystem:" + s.address
	if _, port, err := net.SplitHostPort(s.address); s.network == "tcp" && err == nil {
		// adb takes 127.0.0.1 for another machine, on which it starts nothing.
		socket = "tcp:" + port
	} else if name, abstract := strings.CutPrefix(s.address, "@"); abstract {
		socket = "localabstract:" + name
	}
	for _, place := range places {
		if program, err := exec.LookPath(place); err == nil {
			if out, err := exec.CommandContext(ctx, program, "-L", socket, "start-server").CombinedOutput(); err != nil {
				return fmt.Errorf("%s start-server failed: %w\n%s", program, err, out)
			}
			return nil
		}
	}
	return fmt.Errorf("no adb server runs at %s, and there is no adb to start one; install it with: sudo apt install adb, or on macOS: brew install android-platform-tools", s.address)
}
