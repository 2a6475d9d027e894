package download

import (
	"bytes"
	"crypto/sha256"
	"errors"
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
			if n := asked.Add(1); n <= 8 {
				w.Header().Set("Retry-After", "3")
				w.WriteHeader([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable}[n%2])
				return
			}
			_, _ = w.Write(content)
		case "/busy-for-a-day":
			w.Header().Set("Retry-After", time.Now().Add(24*time.Hour).UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusTooManyRequests)
		case "/resets":
			if asked.Add(1) <= 3 {
				panic(http.ErrAbortHandler)
			}
			_, _ = w.Write(content)
		case "/cut-with-no-ranges":
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			_, _ = w.Write(content[:1000+asked.Add(1)%2*1000])
		case "/picky":
			if !strings.HasPrefix(r.UserAgent(), "Go-") {
				_, _ = w.Write(content)
			}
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

// impatient is a Fetcher whose seconds last 20 ms.
func impatient(c Cache) *Fetcher { return &Fetcher{Cache: c, second: 20 * time.Millisecond} }

func fetch(t *testing.T, c Cache, urls ...string) error {
	return impatient(c).Fetch(t.Context(), Request{Name: "file", SHA256: sum, URLs: urls})
}

// hostsWith starts a server of its own for each path, and returns the URLs.
func hostsWith(t *testing.T, paths ...string) (urls []string) {
	for _, path := range paths {
		url, _ := serve(t)
		urls = append(urls, url+path)
	}
	return urls
}

func TestFallsBackPastEveryFault(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	urls := hostsWith(t, "/gone", "/wrong", "/silent", "/huge", "/down", "/busy-for-a-day", "/cut-with-no-ranges", "/picky")
	if err := fetch(t, c, append([]string{"none:/file"}, urls...)...); err != nil || !c.Has(sum) {
		t.Fatal(err)
	}
}

func TestEveryLastingFaultEndsWithItsCause(t *testing.T) {
	for path, want := range map[string]string{"/silent": "no data for", "/down": "502", "/busy-for-a-day": "429", "/cut-with-no-ranges": "cut off"} {
		t.Run(path[1:], func(t *testing.T) {
			t.Parallel()
			if err := fetch(t, Cache{Dir: t.TempDir()}, hostsWith(t, path, "/gone")...); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
				t.Error(err)
			}
		})
	}
}

func TestTheLastResortWaitsForMirrorsThatMayRecover(t *testing.T) {
	for path, needed := range map[string]bool{"/busy": false, "/resets": false, "/down": true, "/gone": true} {
		snapshot, sent := serve(t)
		request := Request{SHA256: sum, URLs: hostsWith(t, path, "/gone"), LastResort: snapshot + "/whole"}
		if err := impatient(Cache{Dir: t.TempDir()}).Fetch(t.Context(), request); err != nil || needed != (sent.Load() > 0) {
			t.Errorf("%s: the last resort sent %d bytes: %v", path, sent.Load(), err)
		}
	}
}

func TestAHostThatHangsIsNotAskedForEachFile(t *testing.T) {
	var asked atomic.Int64
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		<-r.Context().Done()
	}))
	defer silent.Close()
	good, fetcher := hostsWith(t, "/whole")[0], impatient(Cache{Dir: t.TempDir()})
	for range 20 {
		_ = os.Remove(fetcher.Cache.Path(sum))
		if err := fetcher.Fetch(t.Context(), Request{SHA256: sum, URLs: []string{silent.URL, good}}); err != nil {
			t.Fatal(err)
		}
	}
	if asked.Load() > 2 {
		t.Errorf("it was asked %d times", asked.Load())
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
	addAptMirrors(mirrors, `http://a.invalid/pub/ bookworm main Debian
http://a.invalid/pub/ bookworm main Debian
http://b.invalid/sec/ bookworm-security main Debian
http://c.invalid/ubuntu/ noble main Ubuntu
http://vendor.invalid/debian/ bookworm-updates main Debian Tools Ltd
http://vendor.invalid/debian/ bookworm-updates main $(ORIGIN)
http://new-vendor.invalid/debian/ bookworm main $(ORIGIN)
http://new.invalid/debian/ bookworm main $(ORIGIN)
http://new.invalid/debian/ bookworm-updates main $(ORIGIN)
`)
	want := map[string][]string{"debian": {"http://a.invalid/pub", "http://new.invalid/debian"}, "debian-security": {"http://b.invalid/sec"}}
	if !reflect.DeepEqual(mirrors, want) {
		t.Errorf("got %v", mirrors)
	}
}
