package download

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	content = bytes.Repeat([]byte("0123456789"), 10_000)
	sum     = fmt.Sprintf("%x", sha256.Sum256(content))
)

// serve has the file at /whole, and a fault at each other path. It counts the bytes that it sends of the file.
func serve(t *testing.T) (url string, sent *atomic.Int64) {
	sent, asked := new(atomic.Int64), new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var from int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
		switch r.URL.Path {
		case "/whole":
			sent.Add(int64(len(content) - from))
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		case "/no-ranges":
			_, _ = w.Write(content)
		case "/flaky":
			w.Header().Set("Content-Length", fmt.Sprint(len(content)-from))
			if from > 0 {
				w.WriteHeader(http.StatusPartialContent)
			}
			n, _ := w.Write(content[from:min(from+30_000, len(content))])
			sent.Add(int64(n))
		case "/busy":
			if asked.Add(1) <= retries {
				w.WriteHeader(map[bool]int{true: http.StatusTooManyRequests, false: http.StatusServiceUnavailable}[asked.Load() == 1])
				return
			}
			_, _ = w.Write(content)
		case "/down":
			w.WriteHeader(http.StatusBadGateway)
		case "/wrong":
			_, _ = w.Write([]byte("a captive portal"))
		case "/silent":
			<-r.Context().Done()
		case "/huge":
			w.Header().Set("Content-Length", fmt.Sprint(MaxSize+1))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, sent
}

func fetch(t *testing.T, c Cache, urls ...string) error {
	return c.Fetch(t.Context(), Request{Name: "file", SHA256: sum, URLs: urls}, func(int) {})
}

func TestFallsBackPastEveryFault(t *testing.T) {
	url, _ := serve(t)
	c := Cache{Dir: t.TempDir(), Stall: 500 * time.Millisecond}
	if err := fetch(t, c, url+"/gone", url+"/wrong", url+"/silent", url+"/huge", url+"/whole"); err != nil || !c.Has(sum) {
		t.Fatal(err)
	}
}

func TestFailureNamesEachCauseAndKeepsNothing(t *testing.T) {
	url, _ := serve(t)
	c := Cache{Dir: t.TempDir()}
	err := fetch(t, c, url+"/gone?token=secret", strings.Replace(url, "//", "//user:secret@", 1)+"/wrong", url+"/huge")
	for _, want := range []string{"404", "wrong checksum", "limit"} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q and no secret: %v", want, err)
		}
	}
	if left, _ := filepath.Glob(c.Dir + "/*/" + sum); len(left) > 0 || c.Has(sum) {
		t.Errorf("left %v", left)
	}
}

func TestResumesWithoutRepeatingBytes(t *testing.T) {
	url, sent := serve(t)
	c := Cache{Dir: t.TempDir()}
	if err := fetch(t, c, url+"/flaky"); err != nil || !c.Has(sum) || sent.Load() != int64(len(content)) {
		t.Fatalf("sent %d bytes: %v", sent.Load(), err)
	}
}

func TestAsksABusyServerAFewTimes(t *testing.T) {
	url, _ := serve(t)
	c := Cache{Dir: t.TempDir()}
	if err := fetch(t, c, url+"/down", url+"/busy"); err != nil || !c.Has(sum) {
		t.Fatal(err)
	}
}

func TestRecoversFromDamagedFiles(t *testing.T) {
	url, _ := serve(t)
	for _, path := range []string{"/whole", "/no-ranges"} {
		for _, damaged := range []string{sum, "partial/" + sum} {
			for _, size := range []int{5, len(content) + 5} {
				c := Cache{Dir: t.TempDir()}
				_ = os.Mkdir(c.Dir+"/partial", 0o755)
				_ = os.WriteFile(filepath.Join(c.Dir, damaged), make([]byte, size), 0o644)
				if err := fetch(t, c, url+path); err != nil || !c.Has(sum) {
					t.Errorf("%s, %d bytes in %.8s: %v", path, size, damaged, err)
				}
			}
		}
	}
}

func TestManyAtOnceDownloadOnce(t *testing.T) {
	url, sent := serve(t)
	c := Cache{Dir: t.TempDir()}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if err := fetch(t, c, url+"/whole"); err != nil {
				t.Error(err)
			}
		})
	}
	if group.Wait(); sent.Load() != int64(len(content)) {
		t.Errorf("sent %d bytes", sent.Load())
	}
}

func TestOnlyDebiansMirrorsAreTaken(t *testing.T) {
	mirrors := map[string][]string{}
	addAptMirrors(mirrors, "http://a.invalid/pub/ bookworm main Debian\nhttp://a.invalid/pub/ bookworm main Debian\n"+
		"http://b.invalid/sec/ bookworm-security main Debian\nhttp://c.invalid/ubuntu/ noble main Ubuntu\n")
	if want := map[string][]string{"debian": {"http://a.invalid/pub"}, "debian-security": {"http://b.invalid/sec"}}; !reflect.DeepEqual(mirrors, want) {
		t.Errorf("got %v", mirrors)
	}
}
