//go:build engine

package tests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tcb-dev/tcb/images"
)

// runner runs tcb in a folder, with variables on top of the test's own.
type runner struct {
	*testing.T
	dir string
	env []string
}

type result struct {
	*testing.T
	stdout, stderr string
	code           int
}

// inExamples is a runner in a fresh copy of the examples.
func inExamples(t *testing.T, env ...string) runner {
	t.Helper()
	r := runner{t, t.TempDir(), env}
	must(t, os.CopyFS(r.dir, os.DirFS(examples)))
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r runner) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), r.env...)
	return cmd
}

func (r runner) run(program string, args ...string) result {
	r.Helper()
	var stdout, stderr bytes.Buffer
	cmd := r.command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		r.Fatal(err)
	}
	return result{r.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r runner) tcb(args ...string) result {
	r.Helper()
	return r.run(tcbPath, args...)
}

func (r runner) write(name, content string) {
	r.Helper()
	path := filepath.Join(r.dir, name)
	must(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r.T, os.WriteFile(path, []byte(content), 0o644))
}

func (r runner) read(name string) string {
	r.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	must(r.T, err)
	return string(content)
}

// containers lists those that have the runner's folder.
func (r runner) containers() string {
	r.Helper()
	return runner{T: r.T, env: r.env}.run("docker", "ps", "-aq", "--filter", "volume="+r.dir).want(0).stdout
}

func (r runner) containerIsGone() {
	r.Helper()
	eventually(r.T, "the container is gone", func() bool { return r.containers() == "" })
}

// devFolder is where the tests keep a tool between runs.
func devFolder(t *testing.T, name string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	return filepath.Join(cache, "tcb-dev", name)
}

func callerIDs() string { return fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()) }

// want checks the exit code, and that the output matches each pattern.
func (r result) want(code int, patterns ...string) result {
	r.Helper()
	if r.code != code {
		r.Fatalf("exit code %d, want %d\n%s%s", r.code, code, r.stdout, r.stderr)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(r.stdout + r.stderr) {
			r.Fatalf("no match for %q in:\n%s%s", pattern, r.stdout, r.stderr)
		}
	}
	return r
}

func (r result) image() (image images.Image) {
	r.Helper()
	must(r.T, json.Unmarshal([]byte(r.stdout), &image))
	return image
}

var (
	buildLock sync.Mutex
	built     = map[string]images.Image{}
)

func toolchain(t *testing.T, args ...string) images.Image {
	t.Helper()
	return product(t, append([]string{"llvm"}, args...)...)
}

// product builds an image on the user's engine, once.
func product(t *testing.T, args ...string) images.Image {
	t.Helper()
	buildLock.Lock()
	defer buildLock.Unlock()
	name := strings.Join(args, " ")
	if _, ok := built[name]; !ok {
		built[name] = runner{T: t}.tcb(slices.Concat([]string{"build"}, args, []string{"--json"})...).want(0).image()
	}
	return built[name]
}

func packaged(t *testing.T, major string) images.Image {
	t.Helper()
	return toolchain(t, "--version", major, "--packaged")
}

// llvm10Prefix is conda-forge's LLVM 10, which `make test` installs.
func llvm10Prefix(t *testing.T) string {
	t.Helper()
	prefix := os.Getenv("TCB_TEST_LLVM10")
	switch prefix {
	case "":
		t.Fatal("TCB_TEST_LLVM10 is not set; run these tests through make")
	case "no-micromamba":
		t.Skip("LLVM 10 is left out, since micromamba is missing")
	}
	return prefix
}

func llvm10(t *testing.T) images.Image {
	t.Helper()
	return toolchain(t, "--prefix", llvm10Prefix(t))
}

// demoLLVM is the debug LLVM 11 that `make demo` builds. That takes too long to do here, so only CI insists on it.
func demoLLVM(t *testing.T) images.Image {
	t.Helper()
	r := runner{T: t}
	key := strings.TrimSpace(r.tcb("key", "llvm", "--version", "11", "--debug").want(0).stdout)
	var all []images.Image
	must(t, json.Unmarshal([]byte(r.tcb("ls", "--json").want(0).stdout), &all))
	if i := slices.IndexFunc(all, func(image images.Image) bool { return image.Key == key }); i >= 0 {
		return all[i]
	}
	if os.Getenv("CI") != "" {
		t.Fatal("the debug LLVM is missing; run `make demo` first")
	}
	t.Skip("the debug LLVM is left out, since `make demo` has not built it")
	return images.Image{}
}

// sessionEnv is the environment in which a scenario reaches the user's engine and cache.
func sessionEnv(t *testing.T, image images.Image) []string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	home, err := os.UserHomeDir()
	must(t, err)
	return []string{
		"TCB_TOOLCHAIN=" + image.Tag,
		"TCB_CACHE_DIR=" + cmp.Or(os.Getenv("TCB_CACHE_DIR"), cache),
		"DOCKER_CONFIG=" + cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker")),
		"TCB_PUBLIC_HOSTS=off",
		"TCB_DEBIAN_MIRROR=" + os.Getenv("TCB_DEBIAN_MIRROR"),
		"TCB_DEBIAN_SNAPSHOT=" + os.Getenv("TCB_DEBIAN_SNAPSHOT"),
		"DOCKER_HOST=" + os.Getenv("DOCKER_HOST"),
		"DOCKER_CONTEXT=" + os.Getenv("DOCKER_CONTEXT"),
	}
}

// scenarios runs those that every toolchain must pass, and for one with symbols those about them.
// A legacy.txtar is only for an LLVM that has the legacy pass manager.
func scenarios(t *testing.T, image images.Image) {
	t.Helper()
	m := image.Manifest
	run := func(dir string) {
		paths, err := filepath.Glob("testdata/" + dir + "/*.txtar")
		must(t, err)
		scenarioFiles(t, image, dir, slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "legacy.txtar" && !m.LegacyPasses })...)
	}
	run("each")
	if m.DebugInfo {
		run("debug")
	}
	if m.DebugInfo && m.LegacyPasses {
		t.Run("adapter", func(t *testing.T) { passAdapterScenario(t, image) })
	}
}

func scenarioFiles(t *testing.T, image images.Image, name string, paths ...string) {
	t.Helper()
	m := image.Manifest
	conditions := map[string]bool{
		"legacy": m.LegacyPasses, "assertions": m.Assertions, "reduce": m.Major() >= 10,
		// Debian has no runtime that writes the profiles of these two.
		"profiles": m.Major() != 18 && m.Major() != 23,
		// conda-forge's clang 10 comes without its headers.
		"plugins": m.Has("clang") && m.Kind != "prefix",
	}
	anyManager, err := filepath.Abs("testdata/passes/any_manager.cpp")
	must(t, err)
	params := scriptParams("", conditions, append(sessionEnv(t, image), "ANY_MANAGER="+anyManager)...)
	params.Dir, params.Files = "", paths
	t.Run(name, func(t *testing.T) { testscript.Run(t, params) })
}

func TestToolchains(t *testing.T) {
	t.Run("10", func(t *testing.T) { scenarios(t, llvm10(t)) })
	t.Run("14", func(t *testing.T) { scenarios(t, packaged(t, "14")) })
	t.Run("19", func(t *testing.T) { scenarios(t, packaged(t, "19")) })
	t.Run("22", func(t *testing.T) { scenarios(t, packaged(t, "22")) })
	t.Run("11-debug", func(t *testing.T) { scenarios(t, demoLLVM(t)) })
}

func TestSessions(t *testing.T) {
	scripts(t, "sessions", nil, append(sessionEnv(t, packaged(t, "14")), "RECENT="+packaged(t, "19").Tag)...)
}
