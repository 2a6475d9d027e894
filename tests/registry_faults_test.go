//go:build engine

package tests

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
)

// registryBehindTLS reaches a real registry through a front with a private authority, which wants a client certificate
// and cuts every layer off after 3 MiB.
func registryBehindTLS(t *testing.T, engine *privateEngine) {
	t.Helper()
	g := startRegistry(t, true)
	var sent atomic.Int64
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", g.inner },
		ModifyResponse: func(response *http.Response) error {
			const piece = 3 << 20
			if response.Request.Method != http.MethodGet || !strings.Contains(response.Request.URL.Path, "/blobs/") {
				return nil
			}
			sent.Add(min(response.ContentLength, piece))
			if response.ContentLength > piece {
				response.Body = struct {
					io.Reader
					io.Closer
				}{io.MultiReader(io.LimitReader(response.Body, piece), iotest.ErrReader(io.ErrClosedPipe)), response.Body}
			}
			return nil
		},
		ErrorLog: log.New(io.Discard, "", 0),
	})
	pair, certificate, key := selfSigned(t)
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM([]byte(certificate))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients}
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()

	g.host = front.Listener.Addr().String()
	login := g.login(password, false)
	r := engine.newcomer(t).with(append(login, "TCB_CACHE="+g.host+"/tcb")...)
	defer r.removeNines()
	tag := r.plant(nine...)
	r.build(nine, "--push").want(1, "unknown authority", "certs.d/"+g.host+"/ca.crt")

	certs := runner{T: t, dir: strings.TrimPrefix(login[0], "DOCKER_CONFIG=") + "/certs.d/" + g.host}
	must(t, os.MkdirAll(certs.dir, 0o700))
	certs.write("ca.crt", "not PEM")
	r.build(nine, "--push").want(2, "ca.crt: it is not in PEM format")
	certs.write("ca.crt", "\ufeff"+strings.ReplaceAll(certificate, "\n", "\r\n"))
	certs.write("client.cert", certificate)
	certs.write("client.key", key)
	r.build(nine, "--push").want(0)

	// The layer has 8 MiB. A few bytes of each piece may be lost in a buffer.
	if r.pullAnew(nine, tag).want(0); sent.Load() > 9<<20 {
		t.Errorf("the registry sent %d bytes", sent.Load())
	}
}
