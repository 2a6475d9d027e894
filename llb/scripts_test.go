package llb

import (
	"io/fs"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

func TestCommentsAreDropped(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.py", "\"\"\"Doc.\n\nMore # text.\"\"\"\n\n# Why.\nx = 1  # How.\n", "x = 1\n"},
		{"a.py", "x = \"#\" + '\\'#' + \"\"\"\n# kept\n\n\"\"\"\n", "x = \"#\" + '\\'#' + \"\"\"\n# kept\n\n\"\"\"\n"},
		{"a.py", "f(\n    \"\"\"argument\"\"\"  # It's (\n)\ndef g():\n    \"\"\"Doc.\"\"\"\n    pass", "f(\n    \"\"\"argument\"\"\"\n)\ndef g():\n    pass"},
		{"a.sh", "#!/bin/sh\n# Why.\n\necho $# '#'\n\t# How.\n", "echo $# '#'\n"},
		{"a.c", "// Why.\n#include <a.h>\n", "#include <a.h>\n"},
	} {
		if got := withoutComments(c.name, c.text); got != c.want {
			t.Errorf("%q became %q", c.text, got)
		}
	}
}

// Python's own parser is the judge of whether a script means the same without its comments.
func TestScriptsKeepTheirMeaning(t *testing.T) {
	const dump = `import ast, sys
tree = ast.parse(sys.stdin.read())
for node in ast.walk(tree):
    if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(node):
        del node.body[0]
print(ast.dump(tree))`
	parse := func(name, text string) string {
		python := exec.Command("python3", "-c", dump)
		python.Stdin = strings.NewReader(text)
		tree, err := python.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, tree)
		}
		return string(tree)
	}
	names, err := fs.Glob(embedded, "scripts/*/*.py")
	if err != nil || len(names) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, name := range names {
		written, _ := embedded.ReadFile(name)
		served := scriptGroups()[path.Base(path.Dir(name))][path.Base(name)].Data
		if parse(name, string(written)) != parse(name, string(served)) {
			t.Errorf("%s changes when its comments are dropped", name)
		}
	}
}

func TestTheKeyHasTheRecipeAndTheSettingsButNoEstimate(t *testing.T) {
	keys := func() string {
		return Key(resolve(t, toolchains.Request{Kind: toolchains.Debug})) + Key(resolve(t, toolchains.Request{Kind: toolchains.Packaged, Version: "14"})) +
			Key(resolve(t, toolchains.Request{Product: toolchains.LLDB, Kind: toolchains.Packaged})) + Key(resolve(t, toolchains.Request{Product: toolchains.Server}))
	}
	before := keys()
	for group, files := range scriptGroups() {
		for name, file := range files {
			original := file.Data
			file.Data = []byte("other")
			if changed, onlyReports := keys() != before, group == "report" || group == "survey"; changed == onlyReports {
				t.Errorf("%s/%s: the key changed: %v", group, name, changed)
			}
			file.Data = original
		}
	}
	for _, setting := range []*string{&images.Env[0], &images.Cmd[0]} {
		original := *setting
		*setting = "other"
		if keys() == before {
			t.Errorf("%s is not in the key", original)
		}
		*setting = original
	}
}
