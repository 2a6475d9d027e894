package android

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/project"
)

// exchange is what one side says, and what it hears.
type exchange struct {
	io.Reader
	heard bytes.Buffer
}

func (e *exchange) Write(p []byte) (int, error) { return e.heard.Write(p) }
func (e *exchange) Close() error                { return nil }

func TestGatewayReachesOneDeviceOnly(t *testing.T) {
	g := gateway{serial: "host:5555", dial: func(service string) (net.Conn, error) {
		t.Errorf("dialled %s", service)
		return nil, adb.Closed
	}}
	for want, requests := range map[string][][]string{
		"OKAY0011host:5555\tdevice\n": {{"host:devices"}},
		"FAIL":                        {{"host:kill"}, {"host:transport:other"}, {"host:transport-any"}, {"host:connect:other.invalid"}, {"host-serial:other:forward:tcp:1;tcp:2"}},
		"OKAYFAIL":                    {{"host:transport:host:5555", "reverse:forward:tcp:1;tcp:2"}, {"host:transport:host:5555", "host:kill"}},
	} {
		for _, request := range requests {
			var said string
			for _, text := range request {
				said += adb.Message(text)
			}
			conn := &exchange{Reader: strings.NewReader(said)}
			if g.handle(conn); !strings.HasPrefix(conn.heard.String(), want) {
				t.Errorf("%q got %q", request, conn.heard.String())
			}
		}
	}
}

func TestGreet(t *testing.T) {
	conn := &exchange{Reader: strings.NewReader("JDWP-Handshake\x00\x00\x00\x1f\x00\x00\x00\x01\x80\x00\x00")}
	if err := greet(conn); err != nil || conn.heard.String() != "JDWP-Handshake\x00\x00\x00\x0b\x00\x00\x00\x01\x00\x01\x07" {
		t.Errorf("%v, after %q", err, conn.heard.String())
	}
	if greet(&exchange{Reader: strings.NewReader("something else entirely, and more")}) == nil {
		t.Error("anything passes for a handshake")
	}
}

func TestDeriveMappings(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"src/main.c", "src/util.c", "lib/util.c", "tools/src/main.c", "src/string.cpp"} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	byName := indexFiles([]string{root}).byName
	for _, c := range []struct {
		units []string
		want  []project.Mapping
	}{
		{[]string{"/ci/w/src/main.c", "/ci/w/src/util.c", "/ci/w/lib/util.c", "/ci/w/build/made.c"}, []project.Mapping{{From: "/ci/w", To: root}}},
		{[]string{"/ci/w/src/main.c", "/ndk/cxx/src/string.cpp", "/ndk/cxx/src/ios.cpp", "/ndk/cxx/src/new.cpp"}, []project.Mapping{{From: "/ci/w", To: root}}},
		{[]string{"src/main.c", "lib/util.c"}, []project.Mapping{{From: ".", To: root}}},
		{[]string{root + "/src/main.c"}, nil},
	} {
		if got := deriveMappings(nil, c.units, byName); !slices.Equal(got, c.want) {
			t.Errorf("%q gave %v", c.units, got)
		}
	}
}

func TestLibraryPathBecomesAbsolute(t *testing.T) {
	env, _ := absoluteLibraryPath("/data/app", []string{"A=lib", "LD_LIBRARY_PATH=lib:.:/vendor/lib64:$ORIGIN/x"})
	if want := []string{"A=lib", "LD_LIBRARY_PATH=/data/app/lib:/data/app:/vendor/lib64:$ORIGIN/x"}; !slices.Equal(env, want) {
		t.Errorf("%q", env)
	}
}
