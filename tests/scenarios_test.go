package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// TestNoScenarioStopsEarly guards against the command stop, which passes a scenario without running the rest of it.
func TestNoScenarioStopsEarly(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	stop := regexp.MustCompile(`(?m)^(\[\S+\] )*stop\b`)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if stop.Match(text) {
			t.Errorf("%s may stop early", path)
		}
	}
}
