//go:build engine && source

package tests

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// inDebianSource is a runner in a fresh copy of one of Debian's source packages.
func inDebianSource(t *testing.T, suite, name string) runner {
	t.Helper()
	kept := devFolder(t, "sources/"+suite+"-"+name)
	runner{T: t}.run("../scripts/debian-source.sh", kept, suite, name).want(0)
	r := runner{T: t, dir: t.TempDir()}
	r.run("cp", "-a", kept+"/.", examples+"/count.cpp", examples+"/count_new.cpp", ".").want(0)
	return r
}

// TestForeignPasses stops in each of AFL++'s instrumentation passes, and lets it instrument a C file.
func TestForeignPasses(t *testing.T) {
	source := inDebianSource(t, "trixie", "aflplusplus")
	runner{T: t}.run("cp", "testdata/foreign/target.c", source.dir).want(0)
	passes := []struct{ file, class, trace string }{
		{"afl-llvm-pass.so.cc", "AFLCoverage", "__afl_area_ptr"},
		{"SanitizerCoveragePCGUARD.so.cc", "ModuleSanitizerCoverageAFL", "__sanitizer_cov_trace_pc_guard_init"},
		{"cmplog-instructions-pass.cc", "CmpLogInstructions", "call void @__cmplog_ins_hook"},
		{"cmplog-routines-pass.cc", "CmpLogRoutines", "call void @__cmplog_rtn_hook"},
		{"cmplog-switches-pass.cc", "CmplogSwitches", "call void @__cmplog_ins_hook"},
		{"compare-transform-pass.so.cc", "CompareTransform", "cmp_added"},
		// The input's 0xdeadbeef is compared in bytes. On LLVM 19 later passes join those into halves.
		{"split-compares-pass.so.cc", "SplitComparesTransform", `icmp eq (i8 %\w+, -34|i32 %\w+, 48879)`},
		{"split-switches-pass.so.cc", "SplitSwitchesTransform", "NodeBlock"},
	}
	for _, major := range []string{"14", "19"} {
		for _, pass := range passes {
			t.Run(major+"/"+pass.file, func(t *testing.T) {
				r := runner{t, source.dir, []string{"TCB_TOOLCHAIN=" + packaged(t, major).Tag}}
				output := filepath.Join(r.dir, major+pass.file+".ll")
				// AFL++'s own Makefile passes the same folder and macro.
				r.tcb("pass", "debug", "instrumentation/"+pass.file, "instrumentation/afl-llvm-common.cc", "target.c", "--cxxflag=-Iinclude",
					"-D", "LLVM_MAJOR="+major, "--env", "AFL_LLVM_LAF_SPLIT_COMPARES=1", "--batch", "-x", "bt 1", "-x", "print M", "-x", "continue", "--", "-S", "-o", output).
					want(0, `#0 .*`+pass.class+`::run[^#]*`+regexp.QuoteMeta(pass.file)+`:\d+`, `(?m)^define .*@classify`, "exited normally")
				r.run("cat", output).want(0, pass.trace)
			})
		}
	}
}

// TestForeignInput runs a pass on all of Lua, through the compilation database that bear records of Lua's own Makefile.
func TestForeignInput(t *testing.T) {
	lua := inDebianSource(t, "bookworm", "lua5.4")
	lua.run("bear", "--", "make", "-C", "src", "linux").want(0)
	var entries []struct{ File string }
	must(t, json.Unmarshal([]byte(lua.read("compile_commands.json")), &entries))
	if len(entries) < 34 {
		t.Fatalf("the database has only %d files", len(entries))
	}
	// The build's own objects say which functions there are. Both lua.c and luac.c define main.
	exported := strings.Fields(lua.run("bash", "-o", "pipefail", "-c", `nm src/*.o | awk '$2 == "T" { print $3 }'`).want(0, "luaV_execute").stdout)

	for major, pass := range map[string]string{"14": "count.cpp", "19": "count_new.cpp"} {
		t.Run(major, func(t *testing.T) {
			r := runner{t, lua.dir, []string{"TCB_TOOLCHAIN=" + packaged(t, major).Tag}}
			counted := r.tcb("pass", "run", pass, "compile_commands.json").want(0).stderr
			for _, function := range exported {
				if !strings.Contains(counted, "count: "+function+" ") {
					t.Errorf("the pass did not see %s", function)
				}
			}
			r.tcb("pass", "debug", pass, "compile_commands.json", "--function", "luaV_execute", "--batch", "-x", "print F").
				want(0, `Count::run`, `(?m)^define .*@luaV_execute\(`)
		})
	}
}
