//go:build engine

package tests

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	docker "github.com/docker/docker/client"
	"github.com/moby/buildkit/client"
)

// privateEngine is a real dockerd that a test may fill, prune and kill. It has its own network and mounts.
type privateEngine struct {
	t   *testing.T
	dir string
	// room limits its disk, as a size for tmpfs.
	room   string
	daemon *exec.Cmd
}

func asRoot(args ...string) *exec.Cmd {
	if os.Getuid() != 0 {
		args = append([]string{"sudo"}, args...)
	}
	return exec.Command(args[0], args[1:]...)
}

func startPrivateEngine(t *testing.T, room string) *privateEngine {
	t.Helper()
	e := newPrivateEngine(t, room)
	e.start()
	return e
}

func newPrivateEngine(t *testing.T, room string) *privateEngine {
	t.Helper()
	// A socket's path must be short, and /tmp may be small.
	dir, err := os.MkdirTemp("/var/tmp", "tcb-engine")
	must(t, err)
	e := &privateEngine{t: t, dir: dir, room: room}
	must(t, os.Mkdir(dir+"/data", 0o700))
	must(t, os.WriteFile(dir+"/daemon.json", []byte(cmp.Or(os.Getenv("TCB_TEST_DAEMON_JSON"), "{}")), 0o644))
	t.Cleanup(func() {
		e.stop("TERM")
		must(t, asRoot("rm", "-rf", "--one-file-system", dir).Run())
	})
	return e
}

func (e *privateEngine) host() string { return "unix://" + e.dir + "/docker.sock" }

func (e *privateEngine) start() {
	e.t.Helper()
	name := filepath.Base(e.dir)
	// sudo has a PATH of its own.
	dockerd, _ := exec.LookPath("dockerd")
	args := []string{
		cmp.Or(dockerd, "dockerd"), "--host", e.host(), "--group", strconv.Itoa(os.Getgid()), "--config-file", e.dir + "/daemon.json",
		"--data-root", e.dir + "/data", "--exec-root", e.dir + "/run", "--pidfile", e.dir + "/pid",
		"--containerd-namespace", name, "--containerd-plugins-namespace", name + "-plugins",
		"--iptables=false", "--ip6tables=false", "--bridge=none", "--ip-forward=false", "--ip-masq=false",
	}
	// With the system's containerd out of sight, it starts its own.
	const prepare = `mkdir -p /run/containerd; mount -t tmpfs tmpfs /run/containerd; [ -z "$1" ] || mount -t tmpfs -o "size=$1" tmpfs "$2"; shift 2; exec "$@"`
	args = append([]string{"--mount", "sh", "-ec", prepare, "sh", e.room, e.dir + "/data"}, args...)
	log, err := os.Create(e.dir + "/log")
	must(e.t, err)
	defer log.Close()
	e.daemon = asRoot(append([]string{"unshare", "--net"}, args...)...)
	e.daemon.Stderr = log
	must(e.t, e.daemon.Start())
	eventually(e.t, "the private engine answers", func() bool { return exec.Command("docker", "--host", e.host(), "info").Run() == nil })
}

// builder is a client of the engine's BuildKit, such as another tool would have.
func (e *privateEngine) builder() *client.Client {
	e.t.Helper()
	api, err := docker.NewClientWithOpts(docker.WithHost(e.host()), docker.WithAPIVersionNegotiation())
	must(e.t, err)
	builder, err := client.New(e.t.Context(), "",
		client.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return api.DialHijack(ctx, "/grpc", "h2c", nil) }),
		client.WithSessionDialer(func(ctx context.Context, proto string, meta map[string][]string) (net.Conn, error) {
			return api.DialHijack(ctx, "/session", proto, meta)
		}))
	must(e.t, err)
	e.t.Cleanup(func() { builder.Close() })
	return builder
}

func (e *privateEngine) pid() string {
	e.t.Helper()
	pid, err := os.ReadFile(e.dir + "/pid")
	must(e.t, err)
	return strings.TrimSpace(string(pid))
}

func (e *privateEngine) stop(signal string) {
	e.t.Helper()
	must(e.t, asRoot("kill", "-"+signal, e.pid()).Run())
	_ = e.daemon.Wait()
	// A killed engine's containerd may linger as a zombie, for which the next would wait.
	must(e.t, asRoot("rm", "-f", e.dir+"/run/containerd/containerd.pid").Run())
}

// runner has the engine and a cache of its own, which starts with copies of the user's downloads.
func (e *privateEngine) runner(t *testing.T) runner {
	t.Helper()
	downloads := e.dir + "/cache/tcb/downloads"
	if _, err := os.Stat(downloads); err != nil {
		must(t, os.MkdirAll(downloads, 0o700))
		for _, source := range packaged(t, "14").Manifest.Sources {
			content, err := os.ReadFile(downloaded(t, source.SHA256))
			if err == nil {
				must(t, os.WriteFile(filepath.Join(downloads, source.SHA256), content, 0o644))
			}
		}
	}
	return inExamples(t, "DOCKER_HOST="+e.host(), "TCB_CACHE_DIR="+e.dir+"/cache", "TCB_TOOLCHAIN=", "TCB_BUILDER=")
}

// downloaded is a file's path in the user's download cache.
func downloaded(t *testing.T, sha string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	return fmt.Sprintf("%s/tcb/downloads/%s", cmp.Or(os.Getenv("TCB_CACHE_DIR"), cache), sha)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
