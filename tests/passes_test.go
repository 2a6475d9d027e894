//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tcb-dev/tcb/images"
)

// samplePasses holds small passes that many tests share. The one in print.cpp prints what a function value() returns,
// so a test's own files need none of LLVM's headers and compile quickly.
const samplePasses = "testdata/passes"

func TestNeverStale(t *testing.T)  { passScripts(t, "stale", packaged(t, "14")) }
func TestMeaning(t *testing.T)     { passScripts(t, "meaning", packaged(t, "14")) }
func TestOutputs(t *testing.T)     { passScripts(t, "outputs", packaged(t, "14")) }
func TestIsolation(t *testing.T)   { passScripts(t, "isolation", packaged(t, "14")) }
func TestInputs(t *testing.T)      { passScripts(t, "inputs", packaged(t, "14")) }
func TestKindsOfPass(t *testing.T) { passScripts(t, "kinds", packaged(t, "14")) }
func TestDemoLLVM(t *testing.T)    { passScripts(t, "demo", demoLLVM(t)) }
func TestDumps(t *testing.T)       { passScripts(t, "dumps", packaged(t, "14")) }

// passScripts runs scenarios that start with the examples and the sample passes. Each reports all its failures.
// $RECENT is a toolchain with no legacy pass manager, and $ELSEWHERE an empty folder outside $WORK and /tmp.
func passScripts(t *testing.T, dir string, image images.Image) {
	t.Helper()
	t.Parallel()
	params := scriptParams(dir, nil, append(sessionEnv(t, image), "RECENT="+packaged(t, "19").Tag)...)
	params.ContinueOnError = true
	params.Cmds["put"], params.Cmds["value"] = put, value
	copyExamples := params.Setup
	params.Setup = func(e *testscript.Env) error {
		if err := copyExamples(e); err != nil {
			return err
		}
		elsewhere, err := os.MkdirTemp("/var/tmp", "tcb-elsewhere")
		if err != nil {
			return err
		}
		e.Defer(func() { os.RemoveAll(elsewhere) })
		e.Setenv("ELSEWHERE", elsewhere)
		return os.CopyFS(e.WorkDir, os.DirFS(samplePasses))
	}
	testscript.Run(t, params)
}

// put FILE LINE... writes a file, and makes its folder.
func put(ts *testscript.TestScript, _ bool, args []string) {
	path := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	ts.Check(os.WriteFile(path, []byte(strings.Join(args[1:], "\n")+"\n"), 0o644))
}

// value NUMBER ARGUMENT... runs `tcb pass run`, in which the pass of print.cpp must print the number.
func value(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("tcb", append([]string{"pass", "run"}, args[1:]...)...))
	if got, want := ts.ReadFile("stdout"), "VALUE="+args[0]+"\n"; got != want {
		ts.Fatalf("the pass printed %q, want %q", got, want)
	}
}

// withPrintPass is a runner on LLVM 14 in a folder with print.cpp and two.ll.
func withPrintPass(t *testing.T, env ...string) runner {
	t.Helper()
	r := runner{t, t.TempDir(), append([]string{"TCB_TOOLCHAIN=" + packaged(t, "14").Tag}, env...)}
	runner{T: t}.run("cp", samplePasses+"/print.cpp", examples+"/two.ll", r.dir).want(0)
	return r
}

// returning is the source of a function value() for print.cpp.
func returning(expression string) string {
	return "long value() { return " + expression + "; }\n"
}

// withPrintProject adds a CMake project that builds print.cpp with project/value.cpp, which the test writes.
func withPrintProject(t *testing.T) runner {
	t.Helper()
	r := withPrintPass(t)
	runner{T: t}.run("cp", samplePasses+"/plugin.cmake", r.dir).want(0)
	r.write("project/CMakeLists.txt", cmakeLists("First"))
	return r
}

func cmakeLists(target string) string {
	return "cmake_minimum_required(VERSION 3.20)\nproject(P CXX)\ninclude(../plugin.cmake)\nplugin(" + target + " value.cpp)\n"
}
