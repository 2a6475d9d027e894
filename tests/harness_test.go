// Package tests runs the built tcb. With no build tag it needs no engine; the tag
// "engine" adds real engines and debuggers, and "source" the long builds.
package tests

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// tcbPath is the binary under test, and examples the folder of that name.
var tcbPath, examples string

// racing says that it has the race detector.
var racing bool

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tcb-tests")
	if err != nil {
		log.Fatal(err)
	}
	tcbPath = filepath.Join(dir, "tcb")
	if examples, err = filepath.Abs("../examples"); err != nil {
		log.Fatal(err)
	}
	if given := os.Getenv("TCB_TEST_BINARY"); given == "" {
		buildTCB()
	} else if out, err := exec.Command("cp", given, tcbPath).CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
	// Packages come from the machine's own mirror alone, unless the caller names another or a snapshot.
	_ = os.Setenv("TCB_PUBLIC_HOSTS", "off")
	if os.Getenv("TCB_DEBIAN_SNAPSHOT") == "" {
		// The released tcb, which one test runs, knows only this variable.
		_ = os.Setenv("TCB_DEBIAN_SNAPSHOT", "none:")
	}
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

func buildTCB() {
	build := exec.Command("go", "build", "-o", tcbPath, "../cmd/tcb")
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		// tcb then exits with 66 after a race, which fails its test.
		racing, build.Args = true, slices.Insert(build.Args, 2, "-race")
	} else {
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := build.CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
}

// scripts runs a folder of scenarios with extra variables. Each starts with the examples in its folder.
func scripts(t *testing.T, dir string, conditions map[string]bool, env ...string) {
	t.Helper()
	testscript.Run(t, scriptParams(dir, conditions, env...))
}

func scriptParams(dir string, conditions map[string]bool, env ...string) testscript.Params {
	return testscript.Params{
		Dir:                 filepath.Join("testdata", dir),
		RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			e.Setenv("PATH", filepath.Dir(tcbPath)+":/usr/bin:/bin")
			e.Setenv("TCB_PUBLIC_HOSTS", "off")
			for _, pair := range env {
				name, value, _ := strings.Cut(pair, "=")
				e.Setenv(name, value)
			}
			return os.CopyFS(e.WorkDir, os.DirFS(examples))
		},
		Condition: func(name string) (bool, error) {
			if value, ok := conditions[name]; ok {
				return value, nil
			}
			return false, errors.New("unknown condition")
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	}
}

// status CODE COMMAND... runs a command that must end with an exit code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

func TestOffline(t *testing.T) {
	scripts(t, "offline", map[string]bool{"race": racing}, "DOCKER_HOST=unix:///nonexistent/docker.sock")
}
