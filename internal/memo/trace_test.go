package memo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tcb-dev/tcb/internal/session"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// project mounts the directory p, and returns the log of a compile in it.
func project(t *testing.T) (dir string, view View, log []Observation) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	shell(t, root, "mkdir -p p/v1 p/v2 p/src; cd p; printf a >a.cpp; printf h >v1/h.h; printf h >v2/h.h; ln -s v1 inc; printf o >a.o")
	dir = root + "/p"
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	return dir, View{session.Mounts{{Source: dir, Target: dir}}}, []Observation{
		{Read, sum("a"), dir + "/src/../a.cpp"},
		{Read, absent, dir + "/first/h.h"},
		{Read, sum("h"), dir + "/inc/h.h"},
		{Read, "dir " + hashNames(dir+"/src"), dir + "/src"},
		{Read, absent, dir + "/../config.mk"},
		{Stat, absent, dir + "/a.o"},
		{write, absent, dir + "/a.o"},
	}
}

func TestWhatMakesAResultStale(t *testing.T) {
	for change, stale := range map[string]bool{
		"touch a.cpp; echo >unrelated; rm a.o":      false,
		"cp a.cpp copy; mv copy a.cpp":              false,
		"printf b >b; touch -r a.cpp b; mv b a.cpp": true,
		"mkdir first":        true,
		"ln -sfn v2 inc":     true,
		"echo >>v1/h.h":      true,
		"echo >src/new.cpp":  true,
		"rmdir src":          true,
		"echo >../config.mk": true,
		"rm v1/h.h":          true,
		"mv v1 v3; ln -s v3 v1; printf x >v3/h.h":    true,
		"mv a.cpp real; printf z >z; ln -s z a.cpp ": true,
	} {
		dir, view, log := project(t)
		var trace Trace
		if err := view.absorb(log, dir, &trace); err != nil || trace.unsure || !slices.Equal(trace.Writes(), []string{dir + "/a.o"}) {
			t.Fatalf("%v, unsure %v, wrote %v", err, trace.unsure, trace.Writes())
		}
		shell(t, dir, change)
		if view.unchanged(slices.Collect(maps.Keys(trace.inputs))) == stale {
			t.Errorf("after %q, stale should be %v", change, stale)
		}
	}
}

func TestASaveDuringTheWorkIsNotRecorded(t *testing.T) {
	for _, change := range []string{"printf b >a.cpp", "rm a.cpp", "mkdir first; echo >first/h.h", "echo >src/new.cpp"} {
		dir, view, log := project(t)
		shell(t, dir, change)
		var trace Trace
		if _ = view.absorb(log, dir, &trace); !trace.unsure {
			t.Errorf("%q went unnoticed", change)
		}
	}
}

func TestAFileThatOnlyTheHostHasIsAnError(t *testing.T) {
	dir, view, log := project(t)
	shell(t, dir, "echo >../config.mk")
	if unseen, _ := errors.AsType[UnseenError](view.absorb(log, dir, &Trace{})); unseen.Path != filepath.Dir(dir)+"/config.mk" {
		t.Errorf("got %+v", unseen)
	}
}

func TestTheHostsOwnLLVMIsNotAskedFor(t *testing.T) {
	dir, view, _ := project(t)
	shell(t, dir, "mkdir -p ../llvm/include/llvm/Config ../llvm/lib ../llvm/mine")
	for name, asked := range map[string]bool{"llvm": false, "llvm/include": false, "llvm/lib": false, "llvm/mine": true} {
		if err := view.absorb([]Observation{{Stat, absent, dir + "/../" + name}}, dir, &Trace{}); (err != nil) != asked {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
