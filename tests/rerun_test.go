//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// An editStep changes the project during a session, after which the pass must print a value.
type editStep struct {
	change func(runner)
	value  string
}

// putBack writes a file with a date in the past, as mv or cp -p of a backup does.
func (r runner) putBack(name, content string) {
	r.Helper()
	r.write(name, content)
	past := time.Now().Add(-time.Hour)
	must(r.T, os.Chtimes(filepath.Join(r.dir, name), past, past))
}

// editedProject returns a project whose pass prints 1, its SOURCE arguments, and edits that are easy to miss.
func editedProject(t *testing.T, kind string) (runner, []string, []editStep) {
	t.Helper()
	r := withPrintProject(t)
	source := func(number string) string { return "#include \"n.h\"\n" + returning(number+" + NUMBER") }
	r.write("project/value.cpp", source("1"))
	r.write("project/n.h", "#define NUMBER 0\n")
	steps := []editStep{
		{func(r runner) { r.write("project/value.cpp", source("2")) }, "2"},
		{func(r runner) { r.putBack("project/value.cpp", source("1")) }, "1"},
		{func(r runner) { r.putBack("project/n.h", "#define NUMBER 5\n") }, "6"},
	}
	switch kind {
	case "files":
		return r, []string{"print.cpp", "project/value.cpp"}, steps
	case "make":
		must(t, os.Remove(r.dir+"/project/CMakeLists.txt"))
		runner{T: t}.run("cp", samplePasses+"/print.cpp", r.dir+"/project").want(0)
		runner{T: t}.run("cp", samplePasses+"/plugin.mk", r.dir+"/project/Makefile").want(0)
		return r, []string{"project"}, steps
	default:
		renameTarget := func(r runner) {
			r.write("project/CMakeLists.txt", cmakeLists("Second"))
			r.write("project/value.cpp", source("3"))
		}
		return r, []string{"project"}, append(steps, editStep{renameTarget, "8"})
	}
}

func TestRerunIsNeverStale(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"gdb/files", "gdb/cmake", "gdb/make", "lldb/files", "lldb/cmake"} {
		t.Run(name, func(t *testing.T) {
			debugger, kind, _ := strings.Cut(name, "/")
			r, sources, steps := editedProject(t, kind)
			cmd := r.command(tcbPath, append([]string{"pass", "debug", "--debugger", debugger}, append(sources, "two.ll")...)...)
			s := onTerminal(t, cmd)
			stopped := `(?s)std::printf.*\(` + debugger + `\) `
			prints := func(value string) {
				t.Helper()
				s.enter("continue\n", `(?s)VALUE=\d+\n.*exited`)
				if got := lastValue(s.text()); got != value {
					t.Fatalf("the pass printed %s, want %s:\n%s", got, value, s.text())
				}
			}
			s.awaitFor(3*time.Minute, stopped)
			prints("1")
			for _, step := range steps {
				step.change(r)
				s.enter("rerun\n", stopped)
				prints(step.value)
			}
			s.enter("quit\n", "")
			must(t, cmd.Wait())
		})
	}
}

func TestRestartIsNeverStale(t *testing.T) {
	t.Parallel()
	r, sources, steps := editedProject(t, "cmake")
	c := r.startAdapter("pass", sources[0], "two.ll")
	c.launch(args{})
	c.breakAt("print.cpp", args{"line": 17})
	evaluates := func(command, value string) {
		t.Helper()
		c.matches(c.evaluate(c.stopsAt(command, "print.cpp", 17), "value()"), "^"+value+"$")
	}
	evaluates("configurationDone", "1")
	for _, step := range steps {
		step.change(r)
		c.events = nil
		evaluates("restart", step.value)
	}
	c.disconnect()
}

func lastValue(output string) string {
	values := regexp.MustCompile(`VALUE=(\d+)\n`).FindAllStringSubmatch(output, -1)
	return values[len(values)-1][1]
}
