package remotecache

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestOnlyAHostMakesARepository(t *testing.T) {
	for _, location := range []string{"cache", "team/tcb", "/ci/cache", "./a.b/c", "../x", ".cache/tcb", "tcb.cache"} {
		if !IsFolder(location) {
			t.Errorf("%s is taken for a repository", location)
		}
	}
	for _, location := range []string{"example.invalid/a/b", "localhost/tcb", "host:5000/tcb", "http://10.0.0.1/tcb", "https://example.invalid/tcb/"} {
		if _, err := Open(location); err != nil || IsFolder(location) {
			t.Errorf("%s: %v", location, err)
		}
	}
	for _, location := range []string{"host:5000", "example.invalid/tcb:latest", "example.invalid/Upper"} {
		if _, err := Open(location); err == nil {
			t.Errorf("%s is taken", location)
		}
	}
}

// nowhere is a network that sends nothing.
type nowhere struct{}

var errSent = errors.New("sent")

func (nowhere) RoundTrip(*http.Request) (*http.Response, error) { return nil, errSent }

func TestPlainHTTPStaysOnThisMachine(t *testing.T) {
	for address, sent := range map[string]bool{"http://10.0.0.1/v2/": false, "http://a.local/": false, "https://10.0.0.1/": true, "http://127.0.0.1:5000/": true} {
		request, _ := http.NewRequest(http.MethodGet, address, nil)
		if _, err := (encrypted{nowhere{}}).RoundTrip(request); errors.Is(err, errSent) != sent {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestASilentRegistryIsGivenUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	defer func(old time.Duration) { silence = old }(silence)
	silence = 20 * time.Millisecond
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	cache, _ := Open(listener.Addr().String() + "/tcb")
	if _, err := cache.Find(t.Context(), "tcb-llvm:a", ""); err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Error(err)
	}
}
