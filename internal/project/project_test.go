package project

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// tree creates files in a new directory, which it returns. A name that ends in a slash is a directory,
// and content that starts with "->" makes a link. HOME is the directory "home" in it.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	// The path of a socket must be short.
	top, err := os.MkdirTemp("", "p")
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	t.Cleanup(func() { os.RemoveAll(top) })
	err = errors.Join(err, os.Mkdir(top+"/home", 0o755))
	for name, content := range files {
		path := top + "/" + name
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "->"); ok {
			err = errors.Join(err, os.Symlink(target, path))
		} else if !strings.HasSuffix(name, "/") {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", top+"/home")
	for _, name := range []string{"TCB_TOOLCHAIN", "TCB_CACHE", "TCB_NDK", "TCB_BUILDER", "TCB_BUILDER_TLS", "ANDROID_SERIAL"} {
		t.Setenv(name, "")
	}
	return top
}

func load(t *testing.T, dir string) *Project {
	t.Helper()
	p, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func display(notes io.Writer) *ui.Display { return ui.New(nil, io.Discard, notes).Display }

// short joins values with spaces, and leaves out the test's directory.
func short(top string, values ...string) string {
	return strings.ReplaceAll(strings.Join(values, " "), top+"/", "")
}

func TestRoot(t *testing.T) {
	top := tree(t, map[string]string{
		"repo/.git/": "", "repo/a/b/": "", "repo/pass/tcb.toml": "", "repo/pass/src/": "", "repo/broken/tcb.toml": "?", "repo/broken/src/": "",
		"worktree/.git": "gitdir: elsewhere", "worktree/src/": "", "home/.git/": "", "home/notes/src/": "", "plain/src/": "", "link": "->repo/pass/src",
	})
	for dir, want := range map[string]string{
		"repo/a/b":        "repo/a/b repo",
		"repo/pass/src":   "repo/pass/src repo/pass",
		"repo/broken/src": "repo/broken/src repo/broken",
		"worktree/src":    "worktree/src worktree",
		"home/notes/src":  "home/notes/src home/notes/src",
		"plain/src":       "plain/src plain/src",
		"link":            "repo/pass/src repo/pass",
		"link/..":         "repo/pass repo/pass",
	} {
		if p := load(t, top+"/"+dir); short(top, p.Dir, p.Root) != want {
			t.Errorf("%s: %s %s, want %s", dir, p.Dir, p.Root, want)
		}
	}
	for _, dir := range []string{"missing", "worktree/.git"} {
		if _, err := Load(top + "/" + dir); err == nil {
			t.Errorf("%s was accepted", dir)
		}
	}
}

func TestAbs(t *testing.T) {
	p := &Project{Dir: "/a/b"}
	for path, want := range map[string]string{
		"": "", ".": "/a/b", "./c": "/a/b/c", "c/": "/a/b/c", "../c": "/a/c", "../../../c": "/c", "/c": "/c", "link/../c": "/a/b/link/../c", "~/c": "/a/b/~/c",
	} {
		if got := p.Abs(path); got != want {
			t.Errorf("%q: %s, want %s", path, got, want)
		}
	}
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	top := tree(t, map[string]string{"p/tcb.toml": "cache = 'listed'\n[llvm]\nversion = 14\n[lldb]\nversion = 19\n[lldb-server]\nndk = 'listed'", "p/src/": ""})
	p := load(t, top+"/p/src")
	for _, c := range []struct{ flag, variable, toolchain, lldb, path string }{
		{"", "", "14", "19", "p/listed"},
		{"", "llvm-11", "llvm-11", "19", "p/src/llvm-11"},
		{"", "lldb-22", "lldb-22", "lldb-22", "p/src/lldb-22"},
		{"flag", "lldb-22", "flag", "flag", "p/src/flag"},
	} {
		for _, name := range []string{"TCB_TOOLCHAIN", "TCB_CACHE", "TCB_NDK"} {
			t.Setenv(name, c.variable)
		}
		name := func(t Toolchain) string {
			if t.Recipe != nil {
				return t.Name + t.Recipe.Request.Version
			}
			return t.Name
		}
		flags := SessionFlags{Toolchain: c.flag, Cache: c.flag}
		s, err := p.Session(flags, display(io.Discard))
		device, lldbErr := p.Device(DeviceFlags{SessionFlags: flags, NDK: c.flag}, display(io.Discard))
		server, serverErr := p.Recipe(Recipe{Request: toolchains.Request{Product: toolchains.Server, Version: c.flag}}, c.flag != "")
		if err := errors.Join(err, lldbErr, serverErr); err != nil {
			t.Fatal(err)
		}
		got := short(top, name(s.Toolchain), name(device.Session.Toolchain), s.Toolchain.Cache.String(), server.Request.Version, device.NDK)
		if want := short(top, c.toolchain, c.lldb, c.path, c.path, c.path); got != want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestRecipePathsAreAbsolute(t *testing.T) {
	top := tree(t, map[string]string{"p/tcb.toml": "[llvm]\nsource = 'fork'\nprefix = '~/llvm'\ntargets = ['X86']", "p/src/": ""})
	p := load(t, top+"/p/src")
	for source, want := range map[string]string{"": "p/fork home/llvm X86", "../mine": "p/mine ", "https://a.test/b": "https://a.test/b "} {
		r, err := p.Recipe(Recipe{Request: toolchains.Request{Product: toolchains.LLVM}, Source: source}, source != "")
		if got := short(top, append([]string{r.Source, r.Prefix}, r.Request.Targets...)...); err != nil || got != want {
			t.Errorf("%q: %q, %v", source, got, err)
		}
	}
}

func TestBrokenFileFailsOnlyWhatNeedsIt(t *testing.T) {
	p := load(t, tree(t, map[string]string{"tcb.toml": "oops"}))
	llvm := Recipe{Request: toolchains.Request{Product: toolchains.LLVM}}
	if _, err := p.Recipe(llvm, true); err != nil {
		t.Error(err)
	}
	var notes strings.Builder
	if _, err := p.Session(SessionFlags{Toolchain: "llvm-14", Cache: "c"}, display(&notes)); err != nil || !strings.Contains(notes.String(), "tcb.toml:1") {
		t.Errorf("%v, with the notes %q", err, notes.String())
	}
	_, recipeErr := p.Recipe(llvm, false)
	_, sessionErr := p.Session(SessionFlags{Cache: "c"}, display(io.Discard))
	for _, err := range []error{recipeErr, sessionErr} {
		if err == nil || !strings.Contains(err.Error(), "tcb.toml:1") {
			t.Errorf("got %v", err)
		}
	}
}

func TestEnv(t *testing.T) {
	t.Setenv("MINE", "a=b c")
	t.Setenv("EMPTY", "")
	for _, c := range []struct {
		listed      string
		flags, want []string
		message     string
	}{
		{`"A=1", "AB=2"`, []string{"A=3", "C="}, []string{"AB=2", "A=3", "C="}, ""},
		{`"A=1", "A=2"`, []string{"MINE", "EMPTY"}, []string{"A=2", "MINE=a=b c", "EMPTY="}, ""},
		{`"NOT_SET=1", "B=$MINE"`, []string{"NOT_SET"}, []string{"B=$MINE"}, "--env NOT_SET: the variable is not set"},
		{`"MINE"`, nil, nil, "on the command line with: --env MINE"},
		{`"a b=1"`, nil, nil, `tcb.toml: env takes NAME=VALUE, not "a b=1"`},
		{``, []string{"=1"}, nil, `--env takes NAME=VALUE or NAME, not "=1"`},
	} {
		var said strings.Builder
		s, err := load(t, tree(t, map[string]string{"tcb.toml": "env = [" + c.listed + "]"})).Session(SessionFlags{Env: c.flags}, display(&said))
		if err != nil {
			said.WriteString(err.Error())
		}
		if !reflect.DeepEqual(s.Env, c.want) || !strings.Contains(said.String(), c.message) || c.message == "" && said.Len() > 0 {
			t.Errorf("%+v: %q, %s", c, s.Env, said.String())
		}
	}
}

func TestMounts(t *testing.T) {
	top := tree(t, map[string]string{
		"p/src/": "", "p/out/": "", "p/.git/hooks/": "", "p/escape": "->../data", "p/hooks": "->.git/hooks", "data/": "", "p-other/": "", "home/lib/": "", "home/.ssh/key": "", "p/key": "->../home/.ssh/key",
		"run/deep/": "", "a:b/": "",
	})
	listener, err := net.Listen("unix", top+"/run/deep/s")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for _, c := range []struct{ listed, flags, want string }{
		{`"../data", "out:rw", "~/lib:ro"`, "", "read data home/lib write p/out"},
		{`"escape", "out:rw"`, "../../data:rw ../out .", "read p/out p/src write data"},
		{``, "../../a:b ../../run ../escape:rw", "read a:b run write data"},
		{`"../data:rw"`, "", "use --mount on the command line"},
		{`"escape:rw"`, "", "data is outside the project"},
		{`"../p-other:rw"`, "", "outside the project"},
		{`"hooks:rw"`, "", "belongs to git"},
		{`"~/"`, "", "whole home directory"},
		{`"key"`, "", "is hidden in your home directory"},
		{`"../run"`, "", "run/deep/s, and tcb.toml cannot mount a socket"},
		{`"missing"`, "", "tcb.toml: cannot mount missing"},
		{``, "../out:/out", "at the same path as the host"},
		{``, ":rw", "a mount is PATH or PATH:rw"},
	} {
		if err := os.WriteFile(top+"/p/tcb.toml", []byte("mount = ["+c.listed+"]"), 0o644); err != nil {
			t.Fatal(err)
		}
		s, err := load(t, top+"/p/src").Session(SessionFlags{Mount: strings.Fields(c.flags)}, display(io.Discard))
		got := short(top, "read", short(top, s.Reads...), "write", short(top, s.Writes...))
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: %s, %v", c, got, err)
		}
	}
}
