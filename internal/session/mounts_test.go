package session

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tree makes files under a new directory. "a -> b" is a link.
func tree(t *testing.T, names ...string) string {
	t.Helper()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for _, name := range names {
		name, target, link := strings.Cut(name, " -> ")
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && link {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(name), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestMounts(t *testing.T) {
	root := tree(t, "p/sub/a.cpp", "p/.git/HEAD", "p/in.ll -> ../private/notes", "private/notes", "data/in.ll", "alias -> data", "cache/tcb/x")
	at := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(root, name))
		}
		return paths
	}
	p, sub := root+"/p", root+"/p/sub"
	for _, c := range []struct {
		name string
		spec Spec
		want string
	}{
		{"the root is readable", Spec{Root: p, Dir: sub}, "p/sub p:ro"},
		{"git is protected", Spec{Dir: p, ProtectGit: true}, "p p/.git:ro"},
		{"a link shows only its file", Spec{Dir: p, Reads: WithNeighbours(p + "/in.ll")}, "p private/notes:ro"},
		{"a file brings its directory", Spec{Dir: p, Reads: WithNeighbours(at("data/in.ll")...)}, "data:ro p"},
		{"both names of a linked directory", Spec{Dir: p, Writes: at("alias")}, "alias data p"},
		{"an output beside an input", Spec{Dir: p, Reads: at("data"), Named: at("data/out.ll")}, "data p"},
		{"an output elsewhere is staged", Spec{Dir: p, Named: at("data/out.ll")}, "p staged:data/out.ll"},
		{"the work folder is hidden", Spec{Dir: root}, ". cache/tcb:ro"},
	} {
		mounts, staged, err := userMounts(c.spec, root+"/cache/tcb")
		var got []string
		for _, m := range mounts {
			name, _ := filepath.Rel(root, m.Target)
			if m.ReadOnly {
				name += ":ro"
			}
			got = append(got, name)
		}
		for _, path := range staged {
			got = append(got, "staged:"+strings.TrimPrefix(path, root+"/"))
		}
		slices.Sort(got)
		if text := strings.Join(got, " "); err != nil || text != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, text, err, c.want)
		}
	}
}

func TestStageReplacesOnlyNamedFiles(t *testing.T) {
	host := tree(t, "out/named", "out/other")
	t.Setenv("TMPDIR", t.TempDir())
	s, _, err := newStage(t.TempDir(), []string{host + "/out/named"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if seed, _ := os.ReadFile(s.root + host + "/out/named"); string(seed) != "out/named" {
		t.Errorf("the session sees %q", seed)
	}
	for _, name := range []string{"named", "other", "new"} {
		if err := os.WriteFile(s.root+host+"/out/"+name, []byte("written"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.deliver(); !strings.Contains(fmt.Sprint(err), "the session wrote "+host+"/out/other") {
		t.Errorf("got %v", err)
	}
	for name, want := range map[string]string{"named": "written", "other": "out/other", "new": "written"} {
		if got, _ := os.ReadFile(host + "/out/" + name); string(got) != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
}
