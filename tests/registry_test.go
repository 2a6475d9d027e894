//go:build engine

package tests

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

const password = "correct horse"

// registry is Debian's docker-registry, behind a relay that counts bytes and can kill it in the middle of a transfer.
type registry struct {
	runner
	host, inner string
	daemon      atomic.Pointer[exec.Cmd]
	// passed counts the bytes both ways. The registry dies when they reach fatal, unless that is 0.
	passed, fatal atomic.Int64
}

var unpackRegistry sync.Mutex

// registryProgram is unpacked and not installed, since the package would start a service on every address.
func registryProgram(t *testing.T) string {
	t.Helper()
	unpackRegistry.Lock()
	defer unpackRegistry.Unlock()
	dir := devFolder(t, "registry")
	runner{T: t}.run("../scripts/debian-unpack.sh", dir, "bookworm", runtime.GOARCH, "--alone", "docker-registry").want(0)
	return dir + "/usr/bin/docker-registry"
}

func freePort(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

func startRegistry(t *testing.T, withPassword bool) *registry {
	t.Helper()
	front, back := freePort(t), freePort(t)
	back.Close()
	g := &registry{runner: runner{T: t, dir: t.TempDir()}, host: front.Addr().String(), inner: back.Addr().String()}
	config := fmt.Sprintf("version: 0.1\nhttp: {addr: %q, relativeurls: true}\nstorage: {filesystem: {rootdirectory: data}}\n", g.inner)
	if withPassword {
		g.run("htpasswd", "-Bbc", "passwords", "team", password).want(0)
		config += "auth: {htpasswd: {realm: test, path: passwords}}\n"
	}
	g.write("config.yml", config)
	g.start()
	t.Cleanup(func() {
		front.Close()
		g.kill()
	})
	go func() {
		for {
			conn, err := front.Accept()
			if err != nil {
				return
			}
			go g.relay(conn)
		}
	}()
	return g
}

func (g *registry) start() {
	g.Helper()
	g.fatal.Store(0)
	cmd := g.command(registryProgram(g.T), "serve", "config.yml")
	must(g.T, cmd.Start())
	g.daemon.Store(cmd)
	eventually(g.T, "the registry answers", func() bool {
		response, err := http.Get("http://" + g.inner + "/v2/")
		return err == nil && response.Body.Close() == nil
	})
}

func (g *registry) kill() {
	if cmd := g.daemon.Swap(nil); cmd != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

func (g *registry) diesAfter(bytes int64) { g.fatal.Store(g.passed.Load() + bytes) }

func (g *registry) Write(p []byte) (int, error) {
	if passed, fatal := g.passed.Add(int64(len(p))), g.fatal.Load(); fatal > 0 && passed >= fatal {
		g.kill()
		return 0, io.ErrClosedPipe
	}
	return len(p), nil
}

func (g *registry) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", g.inner)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(io.MultiWriter(g, server), client)
	}()
	_, _ = io.Copy(io.MultiWriter(g, client), server)
}

// login returns the variable for a Docker configuration with a password, which a credential helper gives if there is one.
func (g *registry) login(secret string, helper bool) []string {
	r := runner{T: g.T, dir: g.TempDir()}
	r.write("config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, g.host, base64.StdEncoding.EncodeToString([]byte("team:"+secret))))
	if helper {
		r.write("config.json", fmt.Sprintf(`{"credHelpers": {%q: "team"}}`, g.host))
		r.write("docker-credential-team", fmt.Sprintf("#!/bin/sh\necho '{\"Username\": \"team\", \"Secret\": %q}'\n", secret))
		must(g.T, os.Chmod(r.dir+"/docker-credential-team", 0o755))
	}
	return []string{"DOCKER_CONFIG=" + r.dir, "PATH=" + r.dir + ":" + os.Getenv("PATH")}
}

// with is a runner with more variables.
func (r runner) with(env ...string) runner { return runner{r.T, r.dir, slices.Concat(r.env, env)} }

// plant gives the engine a small image of random bytes under the tag and key of a build, and returns the tag.
func (r runner) plant(build ...string) string {
	r.Helper()
	var name struct{ Image, Key string }
	must(r.T, json.Unmarshal([]byte(r.tcb(append([]string{"key", "--json"}, build...)...).want(0).stdout), &name))
	return r.plantAs(name.Image, name.Key)
}

// plantAs gives the engine a small image of random bytes that claims to be a debug LLVM with a key.
func (r runner) plantAs(tag, key string) string {
	r.Helper()
	major, _, _ := strings.Cut(strings.TrimPrefix(tag, "tcb-llvm:"), "-")
	label, err := json.Marshal(images.Manifest{
		Format: images.Format, Key: key, Product: images.LLVM, Kind: "debug", Arch: runtime.GOARCH,
		Facts: images.Facts{LLVMVersion: major + ".0.1", DebugInfo: true, Assertions: true, Targets: []string{toolchains.Architectures[runtime.GOARCH]}},
	})
	must(r.T, err)
	noise := make([]byte, 8<<20)
	_, _ = rand.Read(noise)
	dir := runner{r.T, r.TempDir(), r.env}
	dir.write("noise", string(noise))
	dir.run("tar", "-cf", "root.tar", "noise").want(0)
	dir.run("docker", "import", "--change", fmt.Sprintf("LABEL %s='%s'", images.ManifestLabel, strings.TrimSpace(string(label))), "root.tar", tag).want(0)
	return tag
}
