package compile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// target is a shared library or a module of a CMake project.
type target struct {
	Name string
	// File is what it makes.
	File             string
	Sources, Defines []string
}

// cmake builds a CMake project's plugins.
func (b *build) cmake(ctx context.Context, passes []string) (result Result, partial bool, err error) {
	// The build depends on all that the configuration does.
	configured := &memo.Trace{Derived: b.derived()}
	started := false
	targets, err := b.configure(ctx, configured, &started)
	if err != nil {
		return result, false, err
	}
	if len(targets) == 0 {
		return result, false, errors.New("the project makes no shared library; a plugin is add_library(NAME MODULE …) or add_llvm_pass_plugin(NAME …)")
	}
	chosen := mentioning(targets, passes, func(path string) []byte {
		// The copy may be out of date.
		content, _ := memo.View{Mounts: b.Session.Mounts}.ReadFile(path, nil)
		return content
	})
	if len(chosen) == 0 {
		chosen = targets
	}
	result, err = b.once(ctx, chosen, func(ctx context.Context, trace *memo.Trace) (Result, error) {
		// Starting resets the copy, and with it what the configuration wrote there.
		if !started {
			if err := b.start(ctx); err != nil {
				return Result{}, err
			}
		}
		if !started && b.copy != nil {
			if _, err := b.configure(ctx, configured, &started); err != nil {
				return Result{}, err
			}
		}
		trace.IncludeInputs(configured)
		return b.ninja(ctx, chosen, targets, trace)
	})
	return result, len(chosen) < len(targets), err
}

// mentioning returns the targets that have one of some names as a string in a source file, or as a macro's value.
func mentioning(targets []target, names []string, read func(path string) []byte) (chosen []target) {
	if len(names) == 0 {
		return nil
	}
	for _, t := range targets {
		inSource := func(path string) bool {
			text := read(path)
			return slices.ContainsFunc(names, func(name string) bool {
				stem, _, _ := strings.Cut(name, "<")
				return bytes.Contains(text, []byte(`"`+name+`"`)) || bytes.Contains(text, []byte(`"`+stem+`<"`))
			})
		}
		inMacro := func(define string) bool {
			_, value, _ := strings.Cut(define, "=")
			return slices.Contains(names, strings.Trim(value, `"`))
		}
		if slices.ContainsFunc(t.Defines, inMacro) || slices.ContainsFunc(t.Sources, inSource) {
			chosen = append(chosen, t)
		}
	}
	return chosen
}

const fileAPI = buildDir + "/.cmake/api/v1"

var standalone = regexp.MustCompile(`(?im)^(\x{feff})?\s*(find_package|project)\s*\(`)

// configure leaves a freshly configured build directory. It sets started if it had to run CMake.
func (b *build) configure(ctx context.Context, part *memo.Trace, started *bool) ([]target, error) {
	return memo.Once(ctx, b.Memo, memo.Work[[]target]{Key: b.key, View: b.view, Derived: b.derived(), Part: part, Do: func(trace *memo.Trace) ([]target, error) {
		b.UI.Note("configuring with CMake")
		defer b.UI.Start("configure with CMake").Drop()
		*started = true
		if err := errors.Join(b.start(ctx), b.view.Reset(buildDir), b.view.WriteFile(fileAPI+"/query/codemodel-v2", nil, 0o644)); err != nil {
			return nil, err
		}
		args := []string{
			"cmake", "-G", "Ninja", "-S", b.dir, "-B", buildDir, "-Wno-dev", "--no-warn-unused-cli",
			"-DLLVM_DIR=" + images.Prefix + "/lib/cmake/llvm", "-DCMAKE_SUPPRESS_REGENERATION=ON",
			"-DCMAKE_PROJECT_INCLUDE=" + session.Scripts + "/cmake/project.cmake",
		}
		for _, name := range llvmVariables {
			args = append(args, "-D"+name+"="+images.Prefix)
		}
		// A project may name its compiler by a path.
		for _, name := range []string{"C_COMPILER", "CXX_COMPILER", "C_LINKER", "CXX_LINKER"} {
			args = append(args, "-DCMAKE_"+name+"_LAUNCHER="+shimDir+"/launch")
		}
		if text, _ := b.view.ReadFile(b.dir+"/CMakeLists.txt", trace); !standalone.Match(text) {
			args[4] = session.Scripts + "/cmake/in_tree"
			args = append(args, "-DTCB_PROJECT="+b.dir)
		}
		for _, define := range b.Source.Defines {
			args = append(args, "-D"+define)
		}
		var messages strings.Builder
		if _, err := b.runTool(ctx, session.Command{Args: args, Stdout: &messages, Stderr: &messages}, true, trace); err != nil {
			return nil, b.explainConfigure(messages.String(), err)
		}
		return readTargets(b.view)
	}})
}

var wantsVersion = regexp.MustCompile(`package "LLVM" that [a-z ]+ requested version (?:range )?"(\d+)([^"]*)"`)

func (b *build) explainConfigure(messages string, err error) error {
	messages = messages[max(0, strings.Index(messages, "CMake Error")):]
	if wanted := wantsVersion.FindStringSubmatch(strings.Join(strings.Fields(messages), " ")); wanted != nil {
		return fmt.Errorf("the project asks for LLVM %s%s, and this toolchain is LLVM %s; use --toolchain llvm-%[1]s-debug or llvm-%[1]s-packaged",
			wanted[1], wanted[2], b.facts().LLVMVersion)
	}
	b.show(messages, err)
	return Explain(err, "CMake cannot configure the project for LLVM %s; its own options go in -D NAME=VALUE%s", b.facts().LLVMVersion, Advice(messages))
}

// readTargets reads the answer of CMake's file API.
func readTargets(view memo.View) (targets []target, err error) {
	root, dir, err := view.Root(fileAPI + "/reply")
	if err != nil {
		return nil, err
	}
	defer root.Close()
	read := func(name string, into any) error {
		text, err := root.ReadFile(path.Join(dir, path.Base(name)))
		if err != nil {
			return err
		}
		return json.Unmarshal(text, into)
	}
	var model struct {
		Paths          struct{ Source string }
		Configurations []struct{ Targets []struct{ JSONFile string } }
	}
	names, _ := fs.Glob(root.FS(), dir+"/codemodel-v2-*.json")
	if len(names) != 1 || read(names[0], &model) != nil || len(model.Configurations) == 0 {
		return nil, errors.New("CMake did not describe the project's targets")
	}
	for _, listed := range model.Configurations[0].Targets {
		var described struct {
			Name, Type         string
			Artifacts, Sources []struct{ Path string }
			CompileGroups      []struct{ Defines []struct{ Define string } }
		}
		if err := read(listed.JSONFile, &described); err != nil {
			return nil, err
		}
		if described.Type != "MODULE_LIBRARY" && described.Type != "SHARED_LIBRARY" || len(described.Artifacts) == 0 {
			continue
		}
		t := target{Name: described.Name, File: absolute(buildDir, described.Artifacts[0].Path)}
		for _, source := range described.Sources {
			t.Sources = append(t.Sources, absolute(model.Paths.Source, source.Path))
		}
		for _, group := range described.CompileGroups {
			for _, macro := range group.Defines {
				t.Defines = append(t.Defines, macro.Define)
			}
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func (b *build) ninja(ctx context.Context, chosen, all []target, trace *memo.Trace) (Result, error) {
	output := &ninjaOutput{step: b.UI.Start("build with CMake")}
	defer output.step.Drop()
	args := []string{"ninja", "-j", fmt.Sprint(Jobs), "--"}
	for _, t := range chosen {
		args = append(args, t.Name)
	}
	command := session.Command{Args: args, Dir: buildDir, Env: []string{"NINJA_STATUS=" + statusMark + "%f of %t\t"}, Stdout: output, Stderr: output}
	result, err := b.runTool(ctx, command, false, trace)
	b.show(output.text(err != nil), err)
	if err != nil {
		return result, Explain(err, "the project does not compile%s", Advice(output.text(true)))
	}
	// A chosen target may have needed others.
	var built []string
	writes := trace.Writes()
	for _, t := range all {
		if path := b.view.Resolve(t.File); slices.Contains(writes, path) {
			built = append(built, path)
		}
	}
	// A pass may read what the build has generated, such as the bitcode of its run-time library.
	data := slices.DeleteFunc(writes, func(path string) bool {
		return !session.Within(path, buildDir) || strings.Contains(path, "/CMakeFiles/") || libraryName.MatchString(path) || filepath.Ext(path) == ".a"
	})
	trace.ForgetWrites()
	for _, path := range data {
		trace.Wrote(path)
	}
	result.Libraries, err = publish(b.view, built, trace)
	return result, err
}

const statusMark = "\x01"

// ninjaOutput turns ninja's status lines into progress, and keeps the rest.
type ninjaOutput struct {
	step    *ui.Step
	partial string
	lines   []string
}

func (n *ninjaOutput) Write(data []byte) (int, error) {
	lines := strings.SplitAfter(n.partial+string(data), "\n")
	n.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		if status, ok := strings.CutPrefix(line, statusMark); ok {
			count, _, _ := strings.Cut(status, "\t")
			n.step.Status(count + " steps")
		} else {
			n.lines = append(n.lines, line)
		}
	}
	return len(data), nil
}

var ninjasOwn = regexp.MustCompile(`(?m)^(FAILED: .*\n.*|ninja: .*)\n`)

// text leaves out ninja's own lines, unless they are all that explains a failure.
func (n *ninjaOutput) text(failed bool) string {
	all := strings.Join(n.lines, "") + n.partial
	if own := ninjasOwn.ReplaceAllString(all, ""); own != "" || !failed {
		return own
	}
	return all
}
