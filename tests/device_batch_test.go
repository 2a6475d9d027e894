//go:build engine

package tests

// getFileScenario checks that a file which LLDB fetches reaches the host, or else the session fails.
func getFileScenario(d standIn) {
	d.shell("echo fetched >note").want(0)
	get := func(local string, flags ...string) result {
		return d.debug(append(flags, "-x", "platform get-file "+d.remote+"/note "+local)...)
	}
	named, mounted, other := d.TempDir(), outsideTmp(d.T), outsideTmp(d.T)
	get("here").want(0)
	get(named + "/note").want(0)
	get(mounted+"/note", "--mount", mounted+":rw").want(0)
	d.run("cat", "here", named+"/note", mounted+"/note").want(0, "^(fetched\n){3}$")

	// The first directory is not in the container. The second is, but it is not the host's.
	get(other+"/note").want(1, "[Uu]nable to open")
	get(other+"-note").want(1, "the file is lost")
	get(other+"/note", "--mount", other).want(1, "[Uu]nable to open")
	d.run("sh", "-c", `ls "$0"/note "$0"-note 2>/dev/null`, other).want(2, "^$")
}

func environmentScenario(d standIn) {
	d.write("tcb.toml", "[device]\nenv = ['GREETING=from the file', 'OTHER=1']\n")
	launch := func(flags ...string) result {
		return d.debug(append(flags, "-x", "continue", "--", d.remote+"/demo")...)
	}
	launch("--env", "OTHER=2").want(42, `with \[from the file\]`)
	d.env = append(d.env, "GREETING=from the host")
	launch("--env", "GREETING").want(42, `with \[from the host\]`)
}

// verdictScenario checks the notes on breakpoints, and that a fault in tcb's own script fails a batch.
func verdictScenario(d standIn) {
	demo := d.remote + "/demo"
	d.debug("--break", "work", "--break", "wrok", "--break", "work.c:3 if n < 0", "-x", "continue", "--", demo).
		want(42, inWork, "the breakpoint wrok matches no code", "the breakpoint work.c:3 if n < 0 was never hit")
	d.debug("-x", "script import lldb_device; lldb_device.pause_if_ending = None", "--", demo, "loop").want(1, "TypeError", "tcb's script failed in LLDB")

	// LLDB reads this file before it loads tcb's script, which then cannot be imported.
	cache := d.TempDir()
	d.env = append(d.env, "TCB_CACHE_DIR="+cache)
	d.debug("-x", `script print("script import sys; sys.modules['lldb_link'] = None", file=open("/tcb/cache/.lldbinit", "w"), flush=True)`).want(0)
	d.debug("--", demo, "loop").want(1, "LLDB ended before it had run all the commands")
}
