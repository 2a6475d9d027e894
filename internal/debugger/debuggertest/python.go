// Package debuggertest checks that generated Python modules are up to date.
package debuggertest

import (
	"flag"
	"os"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated Python")

// CheckPython compares a file with the output of debugger.PythonTypes. With -update it rewrites the file first.
func CheckPython(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("%s is out of date; in this package's directory, run: go test -update", path)
	}
}
