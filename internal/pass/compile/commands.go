package compile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/memo"
)

// Command is an entry of compile_commands.json.
type Command struct {
	Directory string   `json:"directory"`
	File      string   `json:"file"`
	Arguments []string `json:"arguments"`
}

// IsOwn reports whether tcb wrote an entry, for a pass's source.
func (c Command) IsOwn() bool {
	return len(c.Arguments) > 0 && (c.Arguments[0] == CXX || c.Arguments[0] == CC) && slices.Contains(c.Arguments, "-fstandalone-debug")
}

// OnHost returns the command with the host's copies of LLVM's headers and of the build directory.
func (c Command) OnHost(llvmHeaders, generated string) Command {
	move := strings.NewReplacer(buildDir, generated).Replace
	moved := Command{Directory: move(c.Directory), File: move(c.File), Arguments: c.Arguments[:1:1]}
	for _, o := range parse(c.Arguments[1:]) {
		if o.namesLLVMHeaders() {
			o.value = llvmHeaders
		}
		if o.value != wrapperDir() && !o.is("-o", "-MD", "-MT", "-MF") {
			moved.Arguments = append(moved.Arguments, option{o.name, move(o.value)}.words()...)
		}
	}
	return moved
}

var sourceSuffixes = []string{".h", ".hh", ".hpp", ".hxx", ".inc", ".def", ".c", ".cc", ".cpp", ".cxx"}

// KeepGenerated copies the sources and headers that the last build generated to a directory that outlives the session, and returns that.
func (c *Compiler) KeepGenerated() (string, error) {
	entry, err := c.Memo.Entry("generated")
	if err != nil {
		return "", err
	}
	defer entry.Close()
	defer entry.Measure()
	root, dir, err := memo.View{Mounts: c.Session.Mounts}.Root(buildDir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return entry.Files, errors.Join(entry.Clear(), fs.WalkDir(root.FS(), dir, func(name string, file fs.DirEntry, err error) error {
		if err != nil || !file.Type().IsRegular() || !slices.Contains(sourceSuffixes, filepath.Ext(name)) {
			return err
		}
		content, err := root.ReadFile(name)
		path := filepath.Join(entry.Files, strings.TrimPrefix(name, dir))
		return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o444))
	}))
}
