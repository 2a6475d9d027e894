package workdir

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func files(dir Dir) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir.Path()), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func fill(t *testing.T, dir Dir, names ...string) {
	for _, name := range names {
		_, _ = dir.Make(filepath.Dir(name))
		if err := os.WriteFile(dir.Path(name), []byte("x"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestUnpackFillsOnceAndDropsAKilledDraft(t *testing.T) {
	dir := Dir(t.TempDir())
	fill(t, dir, "unpacked/draft/half")
	var fills atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			_, err := dir.Unpack(t.Context(), "name", func(draft string) error {
				fills.Add(1)
				return os.WriteFile(draft+"/whole", nil, 0o644)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	if group.Wait(); fills.Load() != 1 || !slices.Equal(files(dir), []string{"unpacked/lock", "unpacked/name/whole", "unpacked/name.seal"}) {
		t.Errorf("%d fills left %v", fills.Load(), files(dir))
	}
}

func TestEmptyLeavesTheUsersFiles(t *testing.T) {
	dir, theirs := Dir(t.TempDir()), []string{"downloads/llvm.tar.xz", "logs/monday.log", "sources/main.c"}
	fill(t, dir, theirs...)
	fill(t, dir, "downloads/"+strings.Repeat("a", 64), "downloads/partial/aa.lock", "logs/0123456789ab.log", "sessions/pushed/x",
		"sources/0123456789ab/x", "unpacked/session-0123abcd/x")
	var total int64
	for _, folder := range Folders {
		size, err := dir.Empty(folder)
		if total += size; err != nil {
			t.Fatal(err)
		}
	}
	if total != 6 || !slices.Equal(files(dir), theirs) {
		t.Errorf("removed %d bytes and left %v", total, files(dir))
	}
}

func TestTheSpareFolderMustBePrivate(t *testing.T) {
	spare = t.TempDir()
	for _, name := range []string{"TCB_CACHE_DIR", "XDG_CACHE_HOME", "HOME"} {
		t.Setenv(name, "")
	}
	own := fmt.Sprint(spare, "/tcb-cache-", os.Getuid())
	for range 2 {
		if dir, err := Find(); err != nil || dir.Path() != own+"/tcb" {
			t.Fatal(dir, err)
		}
	}
	_ = os.Chmod(own, 0o777)
	if _, err := Find(); err == nil || !strings.Contains(err.Error(), "not yours alone") {
		t.Error(err)
	}
}
