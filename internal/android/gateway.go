package android

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/internal/adb"
)

// loopback is the network interface on which LLDB looks for its adb server.
type loopback interface {
	// listen runs a handler for each connection to a port, and returns the port.
	listen(port uint32, handler func(io.ReadWriteCloser)) (uint32, error)
	unlisten(port uint32)
}

// gateway is the adb server that LLDB sees. It has one device, and makes its forwards on LLDB's loopback.
type gateway struct {
	loopback
	serial string
	dial   func(service string) (net.Conn, error)
}

func (g gateway) handle(conn io.ReadWriteCloser) {
	request, err := adb.ReadMessage(conn)
	if err != nil {
		return
	}
	if request == "host:transport:"+g.serial {
		fmt.Fprint(conn, "OKAY")
		if request, err = adb.ReadMessage(conn); err == nil {
			// Other services are refused. reverse:, for example, would reach the host's network.
			g.connect(conn, request, "OKAY", "shell:", "sync:")
		}
		return
	}
	command, _ := strings.CutPrefix(request, "host-serial:"+g.serial+":")
	verb, rest, _ := strings.Cut(command, ":tcp:")
	digits, service, _ := strings.Cut(rest, ";")
	port, err := strconv.ParseUint(digits, 10, 16)
	switch {
	case request == "host:devices":
		fmt.Fprint(conn, "OKAY", adb.Message(g.serial+"\tdevice\n"))
	case verb == "forward" && err == nil:
		_, err := g.listen(uint32(port), func(conn io.ReadWriteCloser) {
			g.connect(conn, service, "", "localabstract:", "localfilesystem:", "tcp:")
		})
		if err != nil {
			fmt.Fprint(conn, "FAIL", adb.Message(err.Error()))
			return
		}
		fmt.Fprint(conn, "OKAYOKAY")
	case verb == "killforward" && err == nil:
		g.unlisten(uint32(port))
		fmt.Fprint(conn, "OKAYOKAY")
	default:
		fmt.Fprint(conn, "FAIL", adb.Message("tcb serves only the device "+g.serial))
	}
}

// connect joins a connection to a service of the device, if that is of an allowed kind. If greeting is empty, failures are not reported.
func (g gateway) connect(conn io.ReadWriteCloser, service, greeting string, allowed ...string) {
	var device net.Conn
	err := error(adb.Refusal("tcb does not pass on this request"))
	for _, prefix := range allowed {
		if strings.HasPrefix(service, prefix) {
			device, err = g.dial(service)
		}
	}
	if err != nil {
		if greeting != "" {
			fmt.Fprint(conn, "FAIL", adb.Message(err.Error()))
		}
		return
	}
	fmt.Fprint(conn, greeting)
	go func() {
		defer device.Close()
		_, _ = io.Copy(device, conn)
	}()
	// Hiding WriteTo makes CopyBuffer use the large buffer.
	_, _ = io.CopyBuffer(conn, struct{ io.Reader }{device}, make([]byte, 1<<18))
}
