package pass

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/session"
)

// request asks prepare.py to build a source. With an input, it also finds the passes and reads the input.
type request struct {
	Source Source `json:"source"`
	Input  string `json:"input,omitempty"`
	// InputForm is "ir", "source", or "compiled" if the IR of a source comes on stdin.
	InputForm string   `json:"input_form,omitempty"`
	Passes    []string `json:"passes"`
	Debug     bool     `json:"debug"`
	Colour    bool     `json:"colour"`
}

// answer is prepare.py's.
type answer struct {
	Error string
	// Unloadable is the plugin that the error is about, if opt could not load it.
	Unloadable string
	Plugins    []plugin
	Input      struct {
		Path               string
		Functions, Optnone []string
	}
	Commands []compileCommand
	// Printer is the library that prints IR, if the request is to debug.
	Printer string
}

type plugin struct {
	Path string
	// Needs are the project's other plugins that must be loaded first.
	Needs       []string
	Legacy, New *registered
}

// libraries lists what must be loaded for the plugin, in order.
func (p plugin) libraries() []string { return append(slices.Clone(p.Needs), p.Path) }

// registered is what a plugin gives one pass manager.
type registered struct {
	Passes []namedPass
	// LLVMLevels gives the level of each asked pass that is LLVM's own.
	LLVMLevels map[string]string `json:"llvm_levels"`
	// Hooks says that it adds passes to the standard pipeline, and Entries is where those start.
	Hooks        bool
	Entries      []entry
	SkipsOptnone bool `json:"skips_optnone"`
}

type namedPass struct {
	Name, Level string
	// Shadowed says that LLVM has a pass of this name, which opt would run instead.
	Shadowed bool
	Entries  []entry
}

// entry is a function in which a pass starts. File is empty without debug information.
type entry struct {
	Plugin   string `json:"plugin"`
	Function string `json:"function"`
	Symbol   string `json:"symbol"`
	File     string `json:"file"`
	Line     string `json:"line"`
	// AloneOnLine says that no other function starts on the line.
	AloneOnLine bool `json:"alone_on_line"`
}

func prepare(ctx context.Context, s *session.Session, req request, stdin io.Reader) (answer, error) {
	var a answer
	req.Colour = s.Host.UI.Colour()
	text, err := json.Marshal(req)
	if err != nil {
		return a, err
	}
	var out bytes.Buffer
	if err := s.Run(ctx, python("prepare.py", string(text)), stdin, &out, s.Host.UI.Err); err != nil {
		return a, err
	}
	switch err := json.Unmarshal(out.Bytes(), &a); {
	case err != nil:
		return a, fmt.Errorf("cannot read what the build reported: %w", err)
	case a.Unloadable != "":
		return a, explainLoadFailure(ctx, s, a.Unloadable, a.Error)
	case a.Error != "":
		return a, errors.New(a.Error)
	}
	return a, nil
}

// explainLoadFailure gives every cause that the files show, or else the loader's own words.
func explainLoadFailure(ctx context.Context, s *session.Session, path, reason string) error {
	files := s.Files(ctx)
	if built, err := abi.ReadPlugin(files, path); err == nil {
		if verdict, err := abi.Check(files, images.Opt, s.Image.Manifest.Major(), built); err == nil && !verdict.Compatible {
			return refusal(s, path, verdict)
		}
	}
	return fmt.Errorf("opt cannot load %s: %s", filepath.Base(path), reason)
}

func refusal(s *session.Session, path string, verdict abi.Verdict) error {
	return fmt.Errorf("%s will not load into %s:\n%s", filepath.Base(path), s.Image.Manifest.ShortName(), bytes.TrimRight([]byte(verdict.String()), "\n"))
}

// Check judges a built plugin against the session's opt.
func Check(ctx context.Context, s *session.Session, built *abi.Plugin) (abi.Verdict, error) {
	return abi.Check(s.Files(ctx), images.Opt, s.Image.Manifest.Major(), built)
}
