//go:build engine

package tests

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// selfSigned returns a certificate for loopback and some hosts, which is its own authority, with its key, in PEM.
func selfSigned(t *testing.T, hosts ...string) (pair tls.Certificate, certificate, key string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), DNSNames: hosts, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	encode := func(kind string, data []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}))
	}
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}, encode("CERTIFICATE", signed), encode("PRIVATE KEY", secret)
}

// tunnels is the listener of an HTTPS proxy that forwards nothing: each tunnel ends at the server that accepts it.
type tunnels struct{ net.Listener }

func (l tunnels) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	}
	return conn, err
}

const (
	firstMirror  = "cloudfront.debian.net"
	secondMirror = "mirror.csclub.uwaterloo.ca"
	oldReleases  = "archive.debian.org"
	snapshot     = "snapshot.debian.org"
)

// badMirrors plays tcb's default hosts. The first hangs. The second resets connections, is busy, and lacks files.
type badMirrors struct {
	// files maps each file's name to its copy here, and home to the first host that has it.
	files, home map[string]string

	mu    sync.Mutex
	asked map[string][]string
}

func (m *badMirrors) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	m.mu.Lock()
	m.asked[r.Host] = append(m.asked[r.Host], name)
	count, home := len(m.asked[r.Host]), m.home[name]
	m.mu.Unlock()
	switch {
	case !strings.HasPrefix(r.UserAgent(), "tcb"):
		w.WriteHeader(http.StatusForbidden)
	case r.Host == firstMirror && count > 2 && count < 8:
		<-r.Context().Done()
	case r.Host == firstMirror || r.Host == secondMirror && count%7 == 1:
		panic(http.ErrAbortHandler)
	case r.Host == secondMirror && count%7 == 4 || r.Host == snapshot && count == 1:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case r.Host == home:
		http.ServeFile(w, r, m.files[name])
	default:
		http.NotFound(w, r)
	}
}

// TestBuildsThroughBadMirrors runs tcb with its default hosts on, with no apt, and with no network but a proxy that plays those hosts.
func TestBuildsThroughBadMirrors(t *testing.T) {
	t.Parallel()
	engine := startPrivateEngine(t, "")
	r := engine.runner(t)
	lldb := []string{"lldb", "--packaged"}
	first := r.build(lldb).want(0).image()
	// The SBOM has the epoch, which the package's file name lacks.
	r.tcb("inspect", first.Tag, "--sbom").want(0, `"versionInfo": "1:19\.1`, `pkg:deb/debian/lldb-19@1(:|%3A)19\.1[^"]*distro=bookworm"`)
	r.run("docker", "rmi", first.Tag).want(0)

	m := &badMirrors{files: map[string]string{}, home: map[string]string{}, asked: map[string][]string{}}
	var onlyInSnapshot []string
	for i, source := range first.Manifest.Sources {
		m.files[source.Name], m.home[source.Name] = engine.dir+"/cache/tcb/downloads/"+source.SHA256, secondMirror
		switch i % 20 {
		case 5:
			m.home[source.Name] = oldReleases
		case 15:
			m.home[source.Name], onlyInSnapshot = snapshot, append(onlyInSnapshot, source.Name)
		}
	}
	pair, certificate, _ := selfSigned(t, firstMirror, secondMirror, oldReleases, snapshot)
	r.write("ca.pem", certificate)
	listener, err := net.Listen("unix", engine.dir+"/proxy")
	must(t, err)
	server := &http.Server{Handler: m, ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		_ = server.Serve(tls.NewListener(tunnels{listener}, &tls.Config{Certificates: []tls.Certificate{pair}}))
	}()
	defer server.Close()
	relay, err := filepath.Abs("testdata/network/through_proxy.py")
	must(t, err)
	args := asRoot(slices.Concat([]string{"unshare", "--net", "python3", relay, engine.dir + "/proxy", "env"}, r.env, []string{
		"PATH=/nonexistent", "SSL_CERT_FILE=" + r.dir + "/ca.pem", "TCB_CACHE_DIR=" + engine.dir + "/empty",
		"TCB_PUBLIC_HOSTS=", "TCB_DEBIAN_SNAPSHOT=", "TCB_DEBIAN_MIRROR=", tcbPath, "build", "--json",
	}, lldb)...).Args

	// One file is nowhere at first. The others are fetched all the same.
	lost := onlyInSnapshot[len(onlyInSnapshot)-1]
	m.home[lost] = ""
	r.run(args[0], args[1:]...).want(1, "cannot download "+regexp.QuoteMeta(lost), snapshot+".*: 404", "https_proxy")
	m.mu.Lock()
	fromSnapshot := slices.Compact(slices.Sorted(slices.Values(m.asked[snapshot])))
	if slices.Sort(onlyInSnapshot); !slices.Equal(fromSnapshot, onlyInSnapshot) {
		t.Errorf("the snapshot was asked for %v, and only it has %v", fromSnapshot, onlyInSnapshot)
	}
	if n := len(m.asked[firstMirror]); n > len(m.files)/2 {
		t.Errorf("the mirror that never answers was asked %d times, for %d files", n, len(m.files))
	}
	m.home[lost], m.asked = oldReleases, map[string][]string{firstMirror: slices.Repeat([]string{lost}, 8)}
	m.mu.Unlock()

	if again := r.run(args[0], args[1:]...).want(0).image(); again.Manifest.Content != first.Manifest.Content {
		t.Errorf("the content is %s, not %s", again.Manifest.Content, first.Manifest.Content)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if names := slices.Compact(slices.Concat(slices.Collect(maps.Values(m.asked))...)); !slices.Equal(names, []string{lost}) || len(m.asked[snapshot]) > 0 {
		t.Errorf("the second run asked for: %v", m.asked)
	}
}
