//go:build engine

package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func (r runner) readJSON(name string, into any) {
	r.Helper()
	must(r.T, json.Unmarshal([]byte(r.read(name)), into))
}

// in is a runner in a subfolder, whose tcb.toml names the toolchain.
func (r runner) in(folder string, env ...string) runner {
	return runner{r.T, filepath.Join(r.dir, folder), r.env}.with("TCB_TOOLCHAIN=").with(env...)
}

// emacsStopsAt has Emacs's dap-mode start an entry of the generated launch.json.
func (r runner) emacsStopsAt(entry, file string, line int) {
	r.Helper()
	script, err := filepath.Abs("testdata/editors/first_stop.el")
	must(r.T, err)
	r.run("env", "TCB_ENTRY="+entry, "TCB_FILE="+file, fmt.Sprint("TCB_LINE=", line), "emacs", "--batch",
		"--eval", fmt.Sprintf("(setq user-emacs-directory %q)", r.TempDir()+"/"), "--load", script).
		want(0, regexp.QuoteMeta(fmt.Sprintf("stopped at %s/%s:%d\n", r.dir, file, line)))
	r.containerIsGone()
}

func TestPassExample(t *testing.T) {
	t.Parallel()
	image := packaged(t, "19")
	r := inExamples(t).in("pass")
	r.tcb("build").want(0, "^"+image.Tag+"\n$")
	r.tcb("pass", "run", "--diff").want(0, `(?m)^\+.* = shl i32 %\w+, 3$`)
	must(t, os.Mkdir(r.dir+"/below", 0o755))
	r.in("below").tcb("pass", "debug", "--batch", "-x", "print F").want(0, "shift.cpp:15", "define .*@bits")

	r.tcb("init", "--editor", "vscode").want(0)
	r.run("clangd-16", "--check=shift.cpp", "--check-lines=1").want(0, "All checks completed, 0 errors")
	r.emacsStopsAt("tcb: pass", "shift.cpp", 21)

	// nvim-dap is not packaged, so a table takes its place. The entry's command must answer as an adapter.
	r.tcb("init", "--editor", "nvim").want(0)
	r.write("show.lua", `package.loaded.dap = { adapters = {}, configurations = { cpp = { { name = "theirs" } } } }
		dofile(".nvim.lua"); dofile(".nvim.lua")
		local entries = package.loaded.dap.configurations.cpp
		local adapter = package.loaded.dap.adapters[entries[2].type]
		local request = '{"seq":1,"type":"request","command":"initialize"}'
		io.write(#entries, " ", entries[2].cwd, " ",
			vim.fn.system(vim.list_extend({ adapter.command }, adapter.args), "Content-Length: " .. #request .. "\r\n\r\n" .. request))`)
	r.run("nvim", "--headless", "--clean", "-n", "-c", "luafile show.lua", "-c", "quit").want(0, "(?s)^2 "+regexp.QuoteMeta(r.dir)+" Content-Length.*supportsRestartRequest")
}

func androidExampleScenario(d standIn) {
	r := inExamples(d.T, d.env...).in("android", "DEVICE_CC=gcc", "TCB_TOOLCHAIN="+d.lldb.Tag)
	r.tcb("shell", "--attach-device").want(1, "is run only with --build", "cannot read --push")
	r.tcb("shell", "--attach-device", "--build", "--batch", "--break", "is_prime if number == 11", "-x", "continue").want(0, `is_prime\(number=11\)`, "11 is prime")
	r.tcb("init", "--editor", "vscode").want(0)
	r.in(".").emacsStopsAt("tcb: device", "primes.c", 16)
}
