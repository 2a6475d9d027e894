package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

// clangArgs returns the arguments that turn a unit into bitcode, less the output. Unless the user's flags optimise, the IR is
// as the front end made it, but without the optnone that makes passes skip every function.
func clangArgs(unit Unit, dir string, user []string, debugFlag string) []string {
	language := []string{"-x", "c"}
	if compile.IsCXX(unit.Path) {
		language = []string{"--driver-mode=g++", "-x", "c++"}
	}
	args := slices.Concat([]string{"-c", "-emit-llvm", "-fno-discard-value-names", "-Xclang", "-disable-O0-optnone"}, language, unit.Flags)
	if unit.Dir != "" {
		// The entry was written for another compiler.
		args = append(args, "-Wno-error", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", "-Qunused-arguments")
	}
	if optimises(unit.Flags) && !optimises(user) {
		args = append(args, "-Xclang", "-disable-llvm-passes")
	}
	if debugFlag != "" && !choosesDebugInfo(unit.Flags) {
		args = append(args, debugFlag)
	}
	return slices.Concat(args, user, []string{compile.Nearby(dir, unit.Path)})
}

func optimises(flags []string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "-O") && flag != "-O0" })
}

func choosesDebugInfo(flags []string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "-g") })
}

// LacksDebugInfo reports whether some of the input is compiled with no flag that says what debug information it gets.
func (r *Reader) LacksDebugInfo() bool {
	return !choosesDebugInfo(r.Flags) && slices.ContainsFunc(r.Units, func(u Unit) bool { return u.isSource() && !choosesDebugInfo(u.Flags) })
}

// compileSources returns the path of each unit as IR.
func (r *Reader) compileSources(ctx context.Context, debugFlag string) (paths []string, err error) {
	in, m := r.Session, r.Memo
	facts := in.Image.Manifest.Facts
	if r.NeedsClang() && facts.BorrowedClang != "" {
		r.UI.Note("the input is compiled by clang %s, whose IR LLVM %d reads", facts.BorrowedClang, facts.Major())
	} else if r.NeedsClang() && !facts.Has("clang") {
		if in, err = r.borrow(ctx); err != nil {
			return nil, err
		}
		defer in.CloseInto(&err)
		m = memo.New(in, cmp.Or(in.Root, in.Dir))
		defer m.Close()
	}
	paths = make([]string, len(r.Units))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(compile.Jobs)
	if len(r.Units) > 1 {
		defer r.UI.Start(fmt.Sprintf("compile %d inputs", len(r.Units))).Drop()
	}
	for i, unit := range r.Units {
		group.Go(func() (err error) {
			if paths[i] = compile.Nearby(r.Session.Dir, unit.Path); unit.isSource() {
				paths[i], err = r.compileSource(ctx, in, m, unit, debugFlag)
			}
			return err
		})
	}
	return paths, group.Wait()
}

// borrow opens a session of another toolchain on the same files.
func (r *Reader) borrow(ctx context.Context) (*session.Session, error) {
	spec := r.Session.Spec
	image, err := r.Lender(ctx)
	if err != nil {
		return nil, err
	}
	spec.Image, spec.Named = image, nil
	return r.Session.Host.Open(ctx, spec)
}

var unknownFlag = regexp.MustCompile(`error: (?:unknown argument:?|unsupported option) '([^']+)'`)

func (r *Reader) compileSource(ctx context.Context, in *session.Session, m *memo.Memo, unit Unit, debugFlag string) (string, error) {
	dir, view := cmp.Or(unit.Dir, in.Dir), memo.View{Mounts: in.Mounts}
	output := Dir + "/" + memo.Digest(unit.Path)[:8] + "/" + stem(unit.Path) + ".bc"
	args := slices.Concat([]string{images.Clang}, clangArgs(unit, dir, r.Flags, debugFlag), []string{"-o", output})
	_, err := memo.Once(ctx, m, memo.Work[bool]{Key: []any{dir, args, compile.CompilerEnv(in.Env)}, View: view, Do: func(trace *memo.Trace) (bool, error) {
		if err := view.Reset(Dir + "/" + memo.Digest(unit.Path)[:8]); err != nil {
			return false, err
		}
		for {
			var messages strings.Builder
			err := m.Run(ctx, in, session.Command{Args: args, Dir: dir, Stdout: &messages, Stderr: &messages}, trace)
			// An entry may have flags that only gcc knows.
			known := len(args)
			for _, match := range unknownFlag.FindAllStringSubmatch(messages.String(), -1) {
				if errors.As(err, new(session.ExitStatus)) && slices.Contains(unit.Flags, match[1]) && slices.Contains(args, match[1]) {
					args = slices.DeleteFunc(args, func(arg string) bool { return arg == match[1] })
					if _, said := r.dropped.LoadOrStore(match[1], true); !said {
						r.UI.Note("clang does not know %s, so the input is compiled without it", match[1])
					}
				}
			}
			if len(args) == known {
				r.UI.Print(messages.String())
				return true, compile.Explain(err, "%s does not compile; its -I, -D and -std go in --cflag%s", compile.Nearby(in.Dir, unit.Path), compile.Advice(messages.String()))
			}
		}
	}})
	if err != nil || in == r.Session {
		return output, err
	}
	content, err := view.ReadFile(output, nil)
	return output, errors.Join(err, r.view().WriteFile(output, content, 0o644))
}
