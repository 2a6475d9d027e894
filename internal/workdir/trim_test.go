package workdir

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const image = "0123456789ab"

func TestTrimRemovesTheLeastRecentlyUsedAndNothingOpen(t *testing.T) {
	dir := Dir(t.TempDir())
	for age, name := range []string{"new", "middle", "old", "open"} {
		entry, err := dir.Open(image, Kept, name)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(entry.Files+"/content", make([]byte, 1_000_000), 0o600); err != nil {
			t.Fatal(err)
		}
		entry.Measure()
		_ = os.Chtimes(filepath.Dir(entry.Files), time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour))
		if name == "open" {
			defer entry.Close()
		} else {
			entry.Close()
		}
	}
	dir.Trim(5_000_000)
	if left := dir.entries(Kept); len(left) != 4 {
		t.Errorf("within the limit, left %v", left)
	}
	dir.Trim(2_500_000)
	if left := dir.entries(Kept); !slices.Equal(left, []string{dir.Path(Sessions, image, Kept, "new"), dir.Path(Sessions, image, Kept, "open")}) {
		t.Errorf("left %v", left)
	}
}

func TestASessionThatIsStartingHoldsOffAPrune(t *testing.T) {
	dir := Dir(t.TempDir())
	release, err := dir.HoldSessions()
	if err != nil {
		t.Fatal(err)
	}
	if ran, _ := dir.IfNoSessions(func() error { return nil }); ran {
		t.Error("it ran beside a session")
	}
	release()
	if ran, _ := dir.IfNoSessions(func() error { return nil }); !ran {
		t.Error("it did not run after the session")
	}
}

func TestUnpackReplacesDamagedFiles(t *testing.T) {
	dir := Dir(t.TempDir())
	for _, damaged := range []string{"", "name/script", "name.seal"} {
		_ = os.Truncate(dir.Path(Unpacked, damaged), 2)
		path, err := dir.Unpack(t.Context(), "name", func(draft string) error { return os.WriteFile(draft+"/script", []byte("whole"), 0o644) })
		if content, _ := os.ReadFile(path + "/script"); err != nil || string(content) != "whole" {
			t.Errorf("after damage to %q: %q, %v", damaged, content, err)
		}
	}
}
