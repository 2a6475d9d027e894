//go:build engine

package tests

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/docker/docker/api/types/container"
	docker "github.com/docker/docker/client"
)

// disguise is a socket in front of a real engine that changes what the engine says of itself.
// It shows what tcb asks of engines that cannot run on a test machine, and that those requests work.
type disguise struct {
	net.Listener
	engine *docker.Client
	info   map[string]any
	// nativeGRPC serves gRPC on the socket, and refuses /grpc and /session.
	nativeGRPC bool

	mu      sync.Mutex
	created []container.CreateRequest
}

func (d *disguise) start(t *testing.T, host string) (env string) {
	t.Helper()
	dir, err := os.MkdirTemp("", "tcb")
	must(t, err)
	d.Listener, err = net.Listen("unix", dir+"/socket")
	must(t, err)
	d.engine, err = docker.NewClientWithOpts(docker.WithHost(host), docker.WithAPIVersionNegotiation())
	must(t, err)
	d.engine.NegotiateAPIVersion(t.Context())
	server := &http.Server{Handler: d}
	go func() { _ = server.Serve(d) }()
	t.Cleanup(func() {
		server.Close()
		os.RemoveAll(dir)
	})
	return "DOCKER_HOST=unix://" + dir + "/socket"
}

func (d *disguise) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case d.nativeGRPC && (r.URL.Path == "/grpc" || r.URL.Path == "/session"):
		http.NotFound(w, r)
		return
	case d.nativeGRPC && r.Method == "PRI":
		d.spliceGRPC(w)
		return
	case strings.HasSuffix(r.URL.Path, "/containers/create"):
		body, _ := io.ReadAll(r.Body)
		var request container.CreateRequest
		_ = json.Unmarshal(body, &request)
		d.mu.Lock()
		d.created = append(d.created, request)
		d.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"
			if rest, versioned := strings.CutPrefix(r.Out.URL.Path, "/v1."); versioned {
				r.Out.URL.Path = "/v" + d.engine.ClientVersion() + rest[strings.Index(rest, "/"):]
			}
		},
		Transport:      &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return d.engine.Dialer()(ctx) }},
		FlushInterval:  -1,
		ModifyResponse: d.change,
	}).ServeHTTP(w, r)
}

func (d *disguise) change(response *http.Response) error {
	if d.nativeGRPC {
		response.Header.Set("Api-Version", "1.60")
	}
	if !strings.HasSuffix(response.Request.URL.Path, "/info") {
		return nil
	}
	defer response.Body.Close()
	var info map[string]any
	if err := json.NewDecoder(response.Body).Decode(&info); err != nil {
		return err
	}
	maps.Copy(info, d.info)
	body, err := json.Marshal(info)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", fmt.Sprint(len(body)))
	return err
}

// spliceGRPC joins a connection that has begun HTTP/2 to the engine's BuildKit.
func (d *disguise) spliceGRPC(w http.ResponseWriter) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	builder, err := d.engine.DialHijack(context.Background(), "/grpc", "h2c", nil)
	if err != nil {
		return
	}
	go func() {
		defer builder.Close()
		// The server has read the first line of HTTP/2's preface as a request.
		_, _ = io.Copy(builder, io.MultiReader(strings.NewReader("PRI * HTTP/2.0\r\n\r\n"), buffered))
	}()
	_, _ = io.Copy(client, builder)
}

func TestOtherKindsOfDocker(t *testing.T) {
	t.Parallel()
	image := packaged(t, "14")
	host := strings.TrimSpace(runner{T: t}.run("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").want(0).stdout)
	if named := os.Getenv("DOCKER_HOST"); named != "" {
		host = named
	}
	apparmor := []string{"name=apparmor", "name=seccomp,profile=default"}
	for name, c := range map[string]struct {
		info          map[string]any
		doctor, user  string
		securityFlags []string
	}{
		"snap": {map[string]any{"DockerRootDir": "/var/snap/docker/common/var-lib-docker", "SecurityOptions": apparmor}, "snap: ", callerIDs(), nil},
		"Ubuntu 24.04": {map[string]any{"OperatingSystem": "Ubuntu 24.04.2 LTS", "OSVersion": "24.04", "SecurityOptions": apparmor},
			"apparmor: sessions run under", callerIDs(), []string{"no-new-privileges"}},
		"Ubuntu 26.04": {map[string]any{"OperatingSystem": "Ubuntu 26.04 LTS", "OSVersion": "26.04", "SecurityOptions": apparmor},
			"apparmor: sessions run without", callerIDs(), []string{"no-new-privileges", "apparmor=unconfined"}},
		"Desktop": {map[string]any{"OperatingSystem": "Docker Desktop", "KernelVersion": "6.10.14-linuxkit"}, "engine: Docker Desktop", "", []string{"no-new-privileges"}},
		"Desktop on Windows": {map[string]any{"OperatingSystem": "Docker Desktop", "KernelVersion": "5.15.167.4-microsoft-standard-WSL2"},
			"docker desktop: sessions run as you", callerIDs(), []string{"no-new-privileges"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := &disguise{info: c.info}
			r := inExamples(t, d.start(t, host), "TCB_TOOLCHAIN="+image.Tag)
			// The real engine does not give the caller's files to root, so Desktop's sessions work only if the caller is root.
			doctor := r.tcb("doctor")
			if c.user != "" || os.Getuid() == 0 {
				doctor.want(0, "gdb runs a program")
				r.tcb("shell", "--", "grep", "NoNewPrivs", "/proc/1/status", "/proc/self/status").want(0, `1/status:NoNewPrivs:\s+1`, `self/status:NoNewPrivs:\s+1`)
			}
			doctor.want(doctor.code, c.doctor)
			d.mu.Lock()
			defer d.mu.Unlock()
			if len(d.created) == 0 {
				t.Fatal("no container was created")
			}
			flags := slices.DeleteFunc(d.created[0].HostConfig.SecurityOpt, func(flag string) bool { return flag == "label=disable" || strings.HasPrefix(flag, "seccomp=") })
			if d.created[0].User != c.user || !slices.Equal(flags, c.securityFlags) {
				t.Errorf("the user is %q, and the options are %q", d.created[0].User, flags)
			}
		})
	}

	t.Run("with gRPC on the socket", func(t *testing.T) {
		d := &disguise{nativeGRPC: true}
		r := inExamples(t, d.start(t, startPrivateEngine(t, "").host()), "TCB_BUILDER=")
		r.build([]string{"lldb-server", "--ndk", testNDK(t)}).want(0, "assemble the image: done")
	})
}
