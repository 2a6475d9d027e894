//go:build engine

package tests

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/abi"
)

// causes maps each variant of variants.sh to the cause that must be named if its own LLVM refuses it.
var causes = map[string]string{
	"checks": "abi-breaking-checks", "old-abi": "cxx-abi", "libcxx": "cxx-library", "assertions": "assertions",
	"lazy": "undefined-symbol", "static": "duplicate-llvm", "rtti": "rtti",
}

// matrix compiles the variants in each toolchain, and has each toolchain's loader and tcb judge them all.
// archives maps a toolchain to the folder with its real static libraries.
func matrix(r runner, archives map[string]string, toolchains ...images.Image) {
	r.Helper()
	r.run("cp", tcbPath, filepath.Join(examples, "../tests/testdata/variants.sh"), filepath.Join(examples, "../tests/testdata/judge.sh"), ".").want(0)
	r.run("sh", "-ec", "mkdir libcxx; cp -r /usr/lib/llvm-16/include/c++/v1 libcxx/include; cd /usr/lib/llvm-16/lib; cp libc++.so.1 libc++abi.so.1 libunwind.so.1 \"$OLDPWD/libcxx\"").want(0)
	for name, dir := range archives {
		must(r.T, os.MkdirAll(filepath.Join(r.dir, "static", name), 0o755))
		for _, library := range []string{"Core", "Support", "Demangle", "BinaryFormat", "Remarks", "BitstreamReader"} {
			r.run("cp", filepath.Join(dir, "libLLVM"+library+".a"), filepath.Join("static", name)).want(0)
		}
	}
	for _, image := range toolchains {
		r.tcb("shell", "--toolchain", image.Tag, "--", "sh", "variants.sh", image.Manifest.ShortName()).want(0)
	}
	cells, refused := 0, 0
	for _, image := range toolchains {
		opt := image.Manifest.ShortName()
		out := r.tcb(append([]string{"shell", "--toolchain", image.Tag, "--", "sh", "judge.sh"}, image.Manifest.LegacyFlags...)...).want(0)
		for decoder := json.NewDecoder(strings.NewReader(out.stdout)); decoder.More(); cells++ {
			var cell struct {
				Plugin  string
				Runs    bool
				Verdict abi.Verdict
			}
			must(r.T, decoder.Decode(&cell))
			has := func(kind string) bool {
				return slices.ContainsFunc(cell.Verdict.Problems, func(p abi.Problem) bool { return p.Kind == kind })
			}
			own := path.Dir(cell.Plugin) == opt
			cause := causes[strings.TrimSuffix(strings.TrimSuffix(path.Base(cell.Plugin), ".so"), "-stripped")]
			log := r.read(cell.Plugin + "." + opt + ".log")
			loaded := !strings.Contains(log, "Error opening") && !strings.Contains(log, "more than once") && !strings.Contains(log, "Could not load")
			switch {
			case !own && loaded && has("llvm-major"):
				// The loader cannot see this fault, and the evidence shows it.
			case !own && loaded && cell.Verdict.Compatible && len(cell.Verdict.Unknown) > 0:
				// Nothing shows it, and the verdict says so.
			case cell.Runs != cell.Verdict.Compatible, own && !cell.Runs && (cause == "" || !has(cause)), own && has("llvm-major"):
				r.Errorf("%s in %s: runs %v, compatible %v\n%s%.400s", cell.Plugin, opt, cell.Runs, cell.Verdict.Compatible, cell.Verdict, log)
			}
			if !cell.Runs {
				refused++
			}
		}
	}
	if refused == 0 || refused == cells {
		r.Errorf("%d of %d cells do not run", refused, cells)
	}
	r.Logf("%d cells, of which %d do not run", cells, refused)
}

// debianArchives unpacks the static libraries that a packaged image leaves out.
func debianArchives(r runner, image images.Image) string {
	r.Helper()
	major := strings.Split(image.Manifest.LLVMVersion, ".")[0]
	i := slices.IndexFunc(image.Manifest.Sources, func(s images.Source) bool { return strings.HasPrefix(s.Name, "llvm-"+major+"-dev_") })
	dir, deb := r.TempDir(), downloaded(r.T, image.Manifest.Sources[i].SHA256)
	if _, err := os.Stat(deb); err != nil {
		// The downloads were pruned.
		r.tcb("build", "llvm", "--version", major, "--packaged", "--no-cache").want(0)
	}
	r.run("dpkg-deb", "-x", deb, dir).want(0)
	return dir + "/usr/lib/llvm-" + major + "/lib"
}

func TestCheckAgreesWithLoader(t *testing.T) {
	t.Parallel()
	r := inExamples(t)
	toolchains := []images.Image{packaged(t, "14")}
	archives := map[string]string{"llvm-14-packaged": debianArchives(r, toolchains[0])}
	t.Run("10", func(t *testing.T) {
		toolchains = append(toolchains, llvm10(t))
		archives["llvm-10-prefix"] = llvm10Prefix(t) + "/lib"
	})
	matrix(r, archives, toolchains...)

	// The same check, through the engine.
	r.env = []string{"TCB_TOOLCHAIN=" + toolchains[0].Tag}
	r.tcb("shell", "--", "opt", "-load", "./llvm-14-packaged/static.so", "two.ll").want(134, "registered more than once")
	r.tcb("pass", "run", "llvm-14-packaged/static.so", "two.ll").want(1, "its own copy of LLVMCore", "llvm-config --libs")
}
