//go:build engine

package tests

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// workFiles returns the size of each file that sessions keep in a cache folder, by path.
func workFiles(t *testing.T, cache string) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	must(t, filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			sizes[path] = info.Size()
		}
		return err
	}))
	return sizes
}

func workSize(t *testing.T, cache string) (total int64) {
	t.Helper()
	for _, size := range workFiles(t, cache) {
		total += size
	}
	return total
}

func TestWorkFolderIsBounded(t *testing.T) {
	t.Parallel()
	const megabyte = 1_000_000
	cache := t.TempDir()
	first := withPrintPass(t, "TCB_CACHE_DIR="+cache)
	// Its object and its plugin take 4 MB each.
	const large = "char Ballast[4000000] = {1};\nlong value() { return VARIANT; }\n"
	run := func(r runner, value int) result {
		t.Helper()
		return r.tcb("pass", "run", "print.cpp", "value.cpp", "two.ll", "-D", fmt.Sprint("VARIANT=", value)).want(0, fmt.Sprintf("VALUE=%d\n", value))
	}

	t.Run("a macro costs no new header", func(t *testing.T) {
		first.write("value.cpp", returning("VARIANT"))
		run(first, 1)
		before := workSize(t, cache)
		run(first, 2)
		if growth := workSize(t, cache) - before; growth > 2*megabyte {
			t.Errorf("another value of -D took %d bytes", growth)
		}
	})

	t.Run("the least recently used goes first", func(t *testing.T) {
		small := workSize(t, cache)
		first.write("value.cpp", large)
		if !strings.Contains(run(first, 1).stderr, "compiling") {
			t.Fatal("a compile is not announced, so this test cannot see one")
		}
		perProject := workSize(t, cache) - small
		// There is room for three projects, and the one that has just run may come on top.
		limit := small + 3*perProject + megabyte
		limited := fmt.Sprintf("TCB_CACHE_LIMIT=%dMB", limit/megabyte)
		for value := range 5 {
			other := withPrintPass(t, "TCB_CACHE_DIR="+cache, limited)
			other.write("value.cpp", large)
			run(other, 10+value)
			if again := run(first.with(limited), 1); strings.Contains(again.stderr, "compiling") {
				t.Fatalf("the project in use was evicted:\n%s", again.stderr)
			}
		}
		if size := workSize(t, cache); size > limit+perProject {
			t.Errorf("the work folder has %d bytes, with %s", size, limited)
		}
	})
}

// TestPruneSparesSessions prunes an engine of its own over and over, while sessions start.
func TestPruneSparesSessions(t *testing.T) {
	t.Parallel()
	r := startPrivateEngine(t, "").runner(t)
	image := lldbPackaged(t)
	runner{T: t}.run("bash", "-o", "pipefail", "-c", `docker save "$0" | env "$@" docker load`, image.Tag, r.env[0]).want(0)
	shell := []string{"shell", "--toolchain", image.Tag, "--", "lldb", "--batch", "-o", "version"}
	r.tcb(shell...).want(0, "lldb version")

	pruner := r.command("sh", "-c", `until [ -e stop ]; do "$0" prune || exit; echo pruned; done`, tcbPath)
	pruning := watchOutput(t, pruner)
	defer func() {
		r.write("stop", "")
		if err := pruner.Wait(); err != nil {
			t.Errorf("%v\n%s", err, pruning.text())
		}
	}()
	pruning.await("pruned\n")
	for range 8 {
		r.tcb(shell...).want(0, "lldb version")
	}
}
