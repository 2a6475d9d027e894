package source

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestACheckoutTakesOnlyTheNeighboursThatItBuildsWith(t *testing.T) {
	for cmake, want := range map[string]string{
		"project(LLVM)": "",
		"set(LLVM_COMMON_CMAKE_UTILS ../cmake)\nadd_subdirectory(${LLVM_THIRD_PARTY_DIR}/benchmark)": "cmake/a third-party/a",
		"set(LLVM_COMMON_CMAKE_UTILS ../cmake)\ninclude(FindLibcCommonUtils)":                        "cmake/a libc/a",
	} {
		dir := t.TempDir()
		files := fstest.MapFS{
			"llvm/lib/Support/CMakeLists.txt": {}, "llvm/CMakeLists.txt": {Data: []byte(cmake)},
			"cmake/a": {}, "third-party/a": {}, "libc/a": {}, "libc/test/src/a": {}, "notes/a": {},
		}
		if err := os.CopyFS(dir, files); err != nil {
			t.Fatal(err)
		}
		var packed bytes.Buffer
		_, supply, err := Checkout(t.Context(), filepath.Join(dir, "llvm"), nil)
		if err == nil {
			err = supply(&packed)
		}
		var others []string
		for archive := tar.NewReader(&packed); err == nil; {
			var header *tar.Header
			if header, err = archive.Next(); err == nil && !strings.HasPrefix(header.Name, "source/llvm/") {
				others = append(others, strings.TrimPrefix(header.Name, "source/"))
			}
		}
		if got := strings.Join(others, " "); got != want || err.Error() != "EOF" {
			t.Errorf("%q packs %q: %v", cmake, got, err)
		}
	}
}
