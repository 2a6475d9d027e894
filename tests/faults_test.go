//go:build engine && source

package tests

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// victim is a command that meets faults.
type victim struct {
	name   string
	trials int
	// prepare undoes the last run, and returns the arguments for one that has all its work to do.
	prepare func() []string
	// again is the next run, and outcome what it must give each time.
	again   []string
	outcome func(result) string
	// cut makes its download end for good after a share of the bytes, until it is called with 0.
	cut func(share float64)
}

// faultLab has an engine whose data and tcb's cache lie on a disk that can shrink.
type faultLab struct {
	runner
	engine *privateEngine
	disk   string
}

func startFaultLab(t *testing.T) faultLab {
	t.Helper()
	disk := t.TempDir()
	must(t, asRoot("mount", "-t", "tmpfs", "-o", "size=16g", "tmpfs", disk).Run())
	t.Cleanup(func() { must(t, asRoot("umount", "--lazy", disk).Run()) })
	engine := newPrivateEngine(t, "")
	runner{T: t, dir: engine.dir}.run("sh", "-ec", `rmdir data; mkdir "$0/data" "$0/cache" "$0/tmp"; ln -s "$0/data" "$0/cache" .`, disk).want(0)
	engine.start()
	return faultLab{engine.runner(t).with("TMPDIR=" + disk + "/tmp"), engine, disk}
}

func (l faultLab) resize(size string) {
	l.Helper()
	// The use may grow between the two steps.
	const remount = `until mount -o "remount,size=${1:-$(df --output=used -B1 "$0" | tail -1 | tr -d ' ')}" "$0"; do :; done`
	must(l.T, asRoot("sh", "-c", remount, l.disk, size).Run())
}

// strike runs a command into a fault, mends the cause, and reports whether the fault came before the command's end.
func (l faultLab) strike(v victim, fault string, share float64, usual time.Duration) bool {
	l.Helper()
	cmd := l.command(tcbPath, v.prepare()...)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	delay := time.After(time.Duration(share * float64(usual)))
	if fault == "cut" {
		v.cut(share)
		defer v.cut(0)
		delay = time.After(0)
	}
	must(l.T, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		must(l.T, err)
		return false
	case <-delay:
	}
	switch fault {
	case "kill tcb":
		_ = cmd.Process.Kill()
	case "kill the engine":
		l.engine.stop("KILL")
		defer l.engine.start()
	case "fill the disk":
		l.resize("")
		defer l.resize("16g")
	}
	select {
	case err := <-ended:
		if fault == "cut" && err == nil || bytes.Contains(output.Bytes(), []byte("goroutine ")) {
			l.Errorf("it ended with %v:\n%s", err, &output)
		}
	case <-time.After(3 * time.Minute):
		_ = cmd.Process.Kill()
		l.Fatal("tcb hangs")
	}
	return true
}

func (l faultLab) nothingIsLeft() {
	l.Helper()
	// Processes come and go while /proc is read, so the last line checks that this shell was seen.
	const list = `docker ps -a --format 'left: container {{.ID}}'
		docker images -f dangling=true --format 'left: image {{.ID}}'
		find "$0/tmp" -mindepth 1 -printf 'left: %p\n'
		find "$0/cache" \( -name 'draft*' -o -name '*.tmp' -o -path '*/partial/*' ! -name '*.lock' \) -printf 'left: %p\n'
		find /proc/[0-9]*/exe -lname "$1" -printf 'left: %p\n' -o -path /proc/$$/exe -printf 'saw this shell\n' 2>/dev/null || true`
	nothingMatches(l.T, func() result { return l.run("sh", "-ec", list, l.disk, tcbPath) }, "saw this shell", "left: ")
}

func (l faultLab) victims() []victim {
	source, err := os.ReadFile(miniSource(l.T))
	must(l.T, err)
	sum := fmt.Sprintf("%x", sha256.Sum256(source))
	var cutAt atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(source)))
		_, _ = w.Write(source[:cmp.Or(int(cutAt.Load()), len(source))])
	}))
	l.Cleanup(server.Close)
	build := []string{"build", "llvm", "--debug", "--json", "--source", server.URL + "/mini.tar.gz", "--sha256", sum}
	built := l.tcb(build...).want(0).image().Tag

	g := startRegistry(l.T, false)
	pull := append([]string{"build", "--json", "--cache", g.host + "/tcb", "--cache-only"}, nine...)
	pulled := l.plant(nine...)
	l.build(nine, "--cache", g.host+"/tcb", "--push").want(0)

	session := []string{"pass", "debug", "count.cpp", "two.ll", "--toolchain", "llvm-14-packaged", "--batch", "-x", "print F", "-x", "continue"}
	l.tcb(session...).want(0)
	sessions := 0

	downloads := l.disk + "/cache/tcb/downloads/"
	digests := func(r result) string { return r.image().Manifest.Content + l.layers(r.image().Tag) }
	return []victim{
		{"build", 20, func() []string {
			l.run("docker", "rmi", built).want(0)
			os.Remove(downloads + sum)
			return append(slices.Clone(build), "--no-cache")
		}, build, digests, func(share float64) { cutAt.Store(int64(share*float64(len(source)-1) + 0.999)) }},
		{"pull", 52, func() []string {
			l.run("docker", "rmi", pulled).want(0)
			l.run("find", downloads, "-size", "+8192k", "-size", "-8300k", "-delete").want(0)
			return pull
		}, pull, digests, func(share float64) {
			g.kill()
			g.start()
			if share > 0 {
				g.diesAfter(int64(share * (8 << 20)))
			}
		}},
		{"session", 30, func() []string {
			// A few compile tcb's helpers too, and all the pass.
			if sessions++; sessions%8 == 0 {
				must(l.T, os.RemoveAll(l.disk+"/cache/tcb/sessions"))
			} else {
				l.run("find", l.disk+"/cache/tcb/sessions", "-name", "*.o", "-delete").want(0)
			}
			return session
		}, session, func(r result) string { return strconv.Itoa(r.want(0, "unsigned Total", "define .*@square").code) }, nil},
	}
}

// TestFaults strikes at seeded moments. TCB_TEST_SEED gives other ones.
func TestFaults(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("TCB_TEST_SEED"), 10, 64)
	lab := startFaultLab(t)
	files := func() string { return lab.run("sh", "-c", "find . -type f -exec sha256sum {} + | sort").want(0).stdout }
	before := files()
	for number, v := range lab.victims() {
		random := rand.New(rand.NewPCG(seed, uint64(number)))
		args, start := v.prepare(), time.Now()
		first := lab.tcb(args...).want(0)
		usual, want := time.Since(start), v.outcome(first)
		faults := []string{"kill tcb", "kill the engine", "fill the disk"}
		if v.cut != nil {
			faults = append(faults, "cut")
		}
		for struck := 0; struck < v.trials; {
			fault, share := faults[struck%len(faults)], random.Float64()
			t.Logf("%s %d: %s at %.2f of %v", v.name, struck, fault, share, usual)
			if lab.strike(v, fault, share, usual) {
				struck++
			}
			if got := v.outcome(lab.tcb(v.again...).want(0)); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			lab.nothingIsLeft()
		}

		v.prepare()
		var group sync.WaitGroup
		results := make([]result, 4)
		for i := range results {
			group.Go(func() { results[i] = lab.tcb(v.again...) })
		}
		group.Wait()
		for _, r := range results {
			if got := v.outcome(r.want(0)); got != want {
				t.Errorf("%s, four at once: got %s, want %s", v.name, got, want)
			}
		}
		lab.nothingIsLeft()
		if after := files(); after != before {
			t.Fatalf("the project was\n%sand is\n%s", before, after)
		}
	}
}
