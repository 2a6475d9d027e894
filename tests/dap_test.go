//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-dap"

	"github.com/tcb-dev/tcb/images"
)

func TestPassAdapter(t *testing.T) {
	t.Parallel()
	t.Run("legacy", func(t *testing.T) { passAdapterScenario(t, llvm10(t)) })
	t.Run("through a link, with no breakpoint", func(t *testing.T) {
		r := inExamples(t, "TCB_TOOLCHAIN="+packaged(t, "19").Tag)
		link := filepath.Join(t.TempDir(), "it's é")
		must(t, os.Symlink(r.dir, link))
		c := runner{t, "/", r.env}.startAdapter("pass", "count_new.cpp", "two.ll", "--function", "main")
		c.launch(args{"cwd": link})
		c.dir = link
		c.matches(c.local(c.stopsAt("configurationDone", "count_new.cpp", 17), "F"), `^define i32 @main`)
		c.dir = r.dir
		c.die()
	})
	t.Run("errors", func(t *testing.T) {
		// initialize needs no engine.
		c := inExamples(t, "DOCKER_HOST=unix:///nonexistent.sock").startAdapter("pass", "count.cpp", "two.ll")
		c.refused("launch", "no Docker engine answers")
		r := inExamples(t, "TCB_TOOLCHAIN="+packaged(t, "14").Tag)
		r.write("broken.cpp", "int broken() { return absent; }")
		c = r.startAdapter("pass", "broken.cpp", "two.ll")
		c.refused("launch", "broken.cpp does not compile")
		c.matches(c.output, "broken.cpp:1:23: error: use of undeclared identifier")
		c.refused("next", "no program")
		c.disconnect()
	})
}

func passAdapterScenario(t *testing.T, image images.Image) {
	t.Helper()
	r := inExamples(t, "TCB_TOOLCHAIN="+image.Tag)
	r.write("tcb.toml", "[pass]\nsource = ['count.cpp']\ninput = 'two.ll'\n")
	const locals = "llvm::Value *Self = &F, *Null = nullptr, *Both[] = {Self, Null}; llvm::ArrayRef<llvm::Value *> Worklist(Both);"
	r.write("count.cpp", strings.Replace(r.read("count.cpp"), "Total = 0;", "Total = 0; "+locals, 1))
	c := r.startAdapter("pass")
	c.launch(args{})
	id := c.breakAt("count.cpp", args{"line": 19, "condition": "Total == 3"})[0].Id
	top := c.stopsAt("configurationDone", "count.cpp", 19)
	c.matches(c.local(top, "F"), `^define i32 @main\(\) \{\n  %nine = call`)
	c.matches(c.local(top, "Self"), `^define i32 @main\(\)$`)
	c.matches(c.local(top, "Null"), `^nullptr$`)
	c.matches(c.evaluate(top, "*Self"), `^ ?define i32 @main\(\) \{\n`)
	worklist := call[*dap.EvaluateResponse](c, "evaluate", args{"frameId": top.Id, "expression": "Worklist", "context": "watch"}).Body
	c.matches(worklist.Result, `^ ?ArrayRef of length 2$`)
	elements := call[*dap.VariablesResponse](c, "variables", args{"variablesReference": worklist.VariablesReference}).Body.Variables
	if len(elements) != 2 || elements[0].Value != "define i32 @main()" || elements[1].Value != "nullptr" {
		t.Errorf("the worklist has %+v", elements)
	}
	c.matches(c.evaluate(top, "Total * 14"), `^42$`)
	c.stopsAt("next", "count.cpp", 20)

	// A compile error leaves the session as it was. After an edit the new code runs, with the old breakpoint.
	source := r.read("count.cpp")
	r.write("count.cpp", source+"oops")
	c.refused("restart", "does not compile; the session is unchanged")
	c.matches(c.evaluate(call[*dap.StackTraceResponse](c, "stackTrace", args{"threadId": c.thread, "levels": 1}).Body.StackFrames[0], "Total"), `^3$`)
	r.write("count.cpp", strings.Replace(source, "Total = 0", "Total = 1", 1))
	c.events = nil
	call[*dap.RestartResponse](c, "restart", args{})
	for event := (dap.Breakpoint{}); !event.Verified; {
		if event = await[*dap.BreakpointEvent](c).Body.Breakpoint; event.Id != id {
			t.Fatalf("the breakpoint %d became %+v", id, event)
		}
	}
	c.thread = await[*dap.StoppedEvent](c).Body.ThreadId
	c.matches(c.local(call[*dap.StackTraceResponse](c, "stackTrace", args{"threadId": c.thread, "levels": 1}).Body.StackFrames[0], "F"), `^define i32 @square`)

	c.breakAt("count.cpp")
	call[*dap.SetFunctionBreakpointsResponse](c, "setFunctionBreakpoints", args{"breakpoints": []args{{"name": "Count::runOnFunction"}}})
	c.stopsAt("continue", "count.cpp", 15)
	c.stopsAt("next", "count.cpp", 16)

	// LLVM's source opens, and takes a breakpoint.
	stack := c.do("stepIn")
	inLLVM := func(frame dap.StackFrame, pattern string) {
		text, err := os.ReadFile(frame.Source.Path)
		must(t, err)
		c.matches(strings.Split(string(text), "\n")[frame.Line-1], pattern)
	}
	inLLVM(stack[0], `begin *\(\)`)
	if image.Manifest.DebugInfo {
		inLLVM(stack[2], `runOnFunction\(F\)`)
	}
	if set := c.breakAt(stack[0].Source.Path, args{"line": stack[0].Line}); !set[0].Verified {
		t.Errorf("%+v", set)
	}
	c.breakAt(stack[0].Source.Path)
	c.stopsAt("stepOut", "count.cpp", 16)
	if code := c.runsToEnd("continue"); code != 0 {
		t.Errorf("exit code %d", code)
	}
	c.matches(c.output, "count: square 3\r?\ncount: main 4")
	c.disconnect()
}

func deviceAdapterScenario(d standIn) {
	d.write("tcb.toml", `[device]
build = "echo built >> log; echo building"
push = ["stripped:`+d.remote+`/new"]
cwd = "`+d.remote+`/new"
env = ["GREETING=héllo"]
program = ["./demo", "a b"]
`)
	c := d.startAdapter("device", "--build")
	c.launch(args{})
	c.breakAt("src/work.c", args{"line": 2, "condition": "n == 21"})
	top := c.stopsAt("configurationDone", "src/work.c", 2)
	c.matches(c.local(top, "n"), `^21$`)
	c.matches(c.evaluate(c.stopsAt("next", "src/work.c", 3), "twice + 1"), `^43$`)
	c.stopsAt("stepOut", "src/demo.c", 51)
	top = c.stopsAt("restart", "src/work.c", 2)
	c.matches(d.read("log"), "^built\nbuilt\n$")
	c.evaluate(top, "`input typed")
	c.evaluate(top, "`end-input")
	if code := c.runsToEnd("continue"); code != 42 {
		d.Errorf("exit code %d", code)
	}
	c.matches(c.output, `(?s)building.*argument \[a b\].*with \[héllo\].*read typed`)
	c.disconnect()

	// Unasked, the file's command does not run.
	d.shell("cp demo edited").want(0)
	c = d.startAdapter("device", "--", d.remote+"/edited", "loop")
	c.launch(args{})
	c.stopsAt("configurationDone", "src/demo.c", 35)
	c.matches(c.output+d.read("log"), `(?s)is run only with --build.*\nbuilt\nbuilt\n$`)
	c.die()
	d.hasEnded("edited")

	c = d.startAdapter("device", "--pid", "1")
	c.refused("attach", "may not debug it")
	c.disconnect()
}

func attachedAdapterScenario(d standIn) {
	pid := d.spawn("demo", "watched", "loop")
	kill := func(c *dapClient) {
		must(d.T, c.cmd.Process.Kill())
		d.containerIsGone()
	}
	for _, end := range []func(*dapClient){(*dapClient).disconnect, (*dapClient).die, kill} {
		c := d.startAdapter("device", "--name", "watched")
		c.launch(args{})
		call[*dap.SetFunctionBreakpointsResponse](c, "setFunctionBreakpoints", args{"breakpoints": []args{{"name": "work"}}})
		c.stopsAt("configurationDone", "src/work.c", 2)
		// It runs with a breakpoint in it, which kills it unless LLDB detaches.
		c.breakAt("src/work.c", args{"line": 3, "condition": "n < 0"})
		call[*dap.SetFunctionBreakpointsResponse](c, "setFunctionBreakpoints", args{"breakpoints": []args{}})
		call[*dap.ContinueResponse](c, "continue", args{"threadId": c.thread})
		end(c)
	}
	d.livesOn(pid)
}

// codeLLDBScenario runs the generated task, and the entry's commands in an lldb that shares the host's loopback.
func codeLLDBScenario(d standIn) {
	d.write("tcb.toml", "[device]\nprogram = ['"+d.remote+"/demo', 'early']\nstdin = '/dev/null'\n")
	d.tcb("init", "--editor", "vscode").want(0)
	var launch struct {
		Configurations []struct{ TargetCreateCommands, ProcessCreateCommands []string }
	}
	var tasks struct {
		Tasks []struct {
			Command        string
			Args           []string
			ProblemMatcher struct {
				Background struct{ BeginsPattern, EndsPattern string }
			}
		}
	}
	d.readJSON(".vscode/launch.json", &launch)
	d.readJSON(".vscode/tasks.json", &tasks)
	task := d.command(tasks.Tasks[0].Command, tasks.Tasks[0].Args...)
	s := watchOutput(d.T, task)
	patterns := tasks.Tasks[0].ProblemMatcher.Background
	s.await("(?ms)" + patterns.BeginsPattern + ".*" + patterns.EndsPattern)
	for _, port := range strings.Fields(regexp.MustCompile(`tcb-connect (.*)`).FindStringSubmatch(d.read(".vscode/tcb.lldb"))[1]) {
		d.run("sh", "-c", `awk '$4 == "0A" {print $2}' /proc/net/tcp* | grep ":$(printf %04X `+port+`)"`).want(0, `^0100007F:\w+\n$`)
	}

	cache := filepath.Dir(filepath.Dir(downloaded(d.T, "x")))
	lldb := []string{
		"run", "--rm", "--network=host", "--user=" + callerIDs(), "--env=HOME=/tmp", "--volume=" + d.dir + ":" + d.dir, "--volume=" + cache + ":" + cache,
		d.lldb.Tag, "lldb", "--batch",
	}
	entry := launch.Configurations[1]
	for _, command := range slices.Concat(entry.TargetCreateCommands, []string{"b work.c:3"}, entry.ProcessCreateCommands, []string{"print twice", "continue"}) {
		lldb = append(lldb, "-o", strings.ReplaceAll(command, "${workspaceFolder}", d.dir))
	}
	d.run("docker", lldb...).want(0, `-> 3\s+return twice`, `\(int\) 42`, "exited with status = 42")
	must(d.T, task.Wait())
	s.await(`argument \[early\]`)
	d.run("test", "-e", ".vscode/tcb.lldb").want(1)
	d.tcb("shell", "--attach-device", "--for-lldb", "tcb.toml").want(1, "tcb.toml exists and tcb did not write it")
}
