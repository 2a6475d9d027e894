package source

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/tcb-dev/tcb/toolchains"
)

func TestACheckoutsVersionDecidesItsMemory(t *testing.T) {
	for _, name := range []string{"llvm/CMakeLists.txt", "cmake/Modules/LLVMVersion.cmake"} {
		dir := t.TempDir()
		files := fstest.MapFS{
			"llvm/lib/Support/CMakeLists.txt": {},
			name:                              {Data: []byte("if(NOT DEFINED LLVM_VERSION_MAJOR)\r\n  set(LLVM_VERSION_MAJOR 19)\r\nendif()\r\n")},
		}
		if err := os.CopyFS(dir, files); err != nil {
			t.Fatal(err)
		}
		archive, _, err := Checkout(t.Context(), dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		spec, err := toolchains.Resolve(toolchains.Request{Kind: toolchains.Debug, Arch: "amd64", Archive: archive})
		if err != nil || spec.Needs().Memory() != 2.6e9 {
			t.Errorf("with the version in %s: %+v, %v", name, spec.Needs(), err)
		}
	}
}
