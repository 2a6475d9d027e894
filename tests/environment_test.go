//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"testing"
)

// outsideTmp returns a new directory that a session sees only if it is mounted. Sessions deliver what they write under /tmp.
func outsideTmp(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "tcb-test")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func TestEnvAndMount(t *testing.T) {
	t.Parallel()
	r := inStacks(t)
	data, results := outsideTmp(t), outsideTmp(t)
	must(t, os.WriteFile(data+"/input", []byte("from the host\n"), 0o644))
	r.env = append(r.env, "MINE=it's $mine", "SECRET=kept")
	r.write("tcb.toml", "env = ['A=file', 'B=file']\nmount = ['"+data+"']\n")

	r.tcb("shell", "--env", "A=flag", "--env", "MINE", "--", "sh", "-c", `echo "$A $B $MINE [$SECRET]"; cat "$0/input"`, data).
		want(0, `^flag file it's \$mine \[\]\nfrom the host\n$`)
	r.tcb("shell", "--", "sh", "-c", `touch "$0/new"`, data).want(1, "Read-only file system")
	r.tcb("shell", "--", "sh", "-c", `touch "$0/new"`, results).want(1, "No such file")
	r.tcb("shell", "--mount", results+":rw", "--", "sh", "-c", `echo written >"$0/new"`, results).want(0)
	r.run("cat", results+"/new").want(0, "^written\n$")

	// A traced program gets the variables, the mounts and tcb's input.
	r.write("show.c", `#include <stdio.h>
		#include <stdlib.h>
		void show(FILE *from) { char line[99]; printf("%s %s", getenv("A"), fgets(line, 99, from)); }
		int main() { show(fopen("`+data+`/input", "r")); show(stdin); }`)
	r.script("gcc -g show.c -o show").want(0)
	r.run("sh", "-c", `echo typed | "$0" trace --env A=traced --to show -- ./show`, tcbPath).want(0, "traced from the host\ntraced typed\n", `\* show  ×2`)

	// From a subdirectory, the file's paths are relative to the file, and :rw works only inside the project.
	r.run("mkdir", "src", "out").want(0)
	below := runner{t, filepath.Join(r.dir, "src"), r.env}
	r.write("tcb.toml", "mount = ['out:rw']\n")
	below.script("cp ../two.c ../out && ! touch ../two.c").want(0, "Read-only file system")
	r.run("cmp", "two.c", "out/two.c").want(0)
	must(t, os.Symlink(results, filepath.Join(r.dir, "link")))
	r.write("tcb.toml", "mount = ['link:rw']\n")
	below.script("true").want(2, "is outside the project", "use --mount on the command line")
}

func TestTraceDeliversNamedOutput(t *testing.T) {
	t.Parallel()
	r, object := inStacks(t), outsideTmp(t)+"/two.o"
	r.tcb("trace", "--to", "clang::ParseAST", "--", "clang", "-c", "two.c", "-o", object).want(0)
	r.run("test", "-s", object).want(0)
}
