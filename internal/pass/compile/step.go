package compile

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// invocation is a call of the compiler, as a project or tcb itself makes it.
type invocation struct {
	cxx       bool
	dir       string
	env, args []string
}

var compilerVariable = regexp.MustCompile(`^(\w*PATH|CCC_\w+|CLANG_\w+|LD_\w+|SOURCE_DATE_EPOCH)=`)

// CompilerEnv returns those of a session's variables that clang and its linker read. The others cost no compile.
func CompilerEnv(env []string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(pair string) bool { return !compilerVariable.MatchString(pair) })
}

// step is what is known of an invocation afterwards.
type step struct {
	Notes    []string
	Commands []Command
	// messages are the compiler's. They are not repeated when the result is reused.
	messages string
}

func sources(options []option) (files []string) {
	for _, o := range options {
		if o.isSource() || o.name == "" && last(options, "-x") == "c++" {
			files = append(files, o.value)
		}
	}
	return files
}

// fit applies the rules to an invocation, and returns the compiler and its flags.
func (call invocation) fit(r *rules) (string, []option) {
	flags := parse(call.args)
	files := sources(flags)
	compiler := CC
	if call.cxx {
		compiler = CXX
	}
	// A project that compiles its test inputs wants its own flags, and a clang that fits this LLVM.
	if slices.ContainsFunc(flags, option.needsOwnClang) && (r.facts.Has("clang") || r.facts.BorrowedClang != "") {
		if call.cxx {
			flags = append([]option{{name: "--driver-mode=g++"}}, flags...)
		}
		return images.Clang, flags
	}
	if len(files) > 0 {
		flags = r.compile(flags, call.cxx || slices.ContainsFunc(files, IsCXX))
	}
	if has(flags, "-shared") && !has(flags, "-c") {
		flags = r.link(flags, absolute(call.dir, last(flags, "-o")))
	} else if len(files) == 0 && has(flags, "-o") {
		// A program of the project's has been compiled with the user's flags too, and needs their run-time libraries.
		flags = append(flags, slices.DeleteFunc(slices.Clone(r.user), func(o option) bool { return !strings.HasPrefix(o.name, "-fsanitize") })...)
	}
	return compiler, flags
}

func (o option) needsOwnClang() bool {
	return o.is("-emit-llvm") || o == option{"-Xclang", "-load"} || strings.HasPrefix(o.name, "-fpass-plugin") || strings.HasPrefix(o.name, "-fplugin")
}

// reusable reports whether all that an invocation gives is in files on the host.
func (call invocation) reusable(view memo.View) bool {
	flags := parse(call.args)
	if has(flags, "-E", "-M", "-MM", "-###", "-v", "--version", "-fsyntax-only") || !has(flags, "-c", "-o") {
		return false
	}
	for _, o := range flags {
		if o.value == "-" || o.is("-o", "-MF") && !view.Writable(filepath.Clean(absolute(call.dir, o.value))) {
			return false
		}
	}
	return has(flags, "-o") || view.Writable(call.dir)
}

// expand reads response files, in which CMake puts long link lines.
func (call invocation) expand(view memo.View, trace *memo.Trace) invocation {
	var args []string
	for _, arg := range call.args {
		if name, ok := strings.CutPrefix(arg, "@"); ok {
			text, missing := view.ReadFile(absolute(call.dir, name), trace)
			if inner, err := shlex.Split(string(text)); missing == nil && err == nil {
				args = append(args, inner...)
				continue
			}
		}
		args = append(args, arg)
	}
	call.args = args
	return call
}

func (c *Compiler) rules(ctx context.Context, in *session.Session, dir string, trace *memo.Trace) *rules {
	view := memo.View{Mounts: in.Mounts}
	user := invocation{dir: dir, args: c.Source.userFlags()}.expand(view, trace)
	return &rules{facts: c.facts(), user: parse(user.args), exists: func(path string) bool {
		if path = absolute(dir, path); !session.InImage(path) || session.Within(path, session.Work) {
			return view.Exists(path, trace)
		}
		_, err := in.Files(ctx).Open(path)
		return err == nil
	}}
}

// commandLine returns an invocation as it is to be run.
func (c *Compiler) commandLine(ctx context.Context, r *rules, call invocation) (string, []option, error) {
	compiler, flags := call.fit(r)
	if slices.ContainsFunc(flags, func(o option) bool { return o.value == wrapperDir() }) {
		return compiler, flags, c.makeWrappers(ctx)
	}
	return compiler, flags, nil
}

// run makes an invocation's files, or restores them if nothing that it read has changed. part may be nil.
func (c *Compiler) run(ctx context.Context, in *session.Session, call invocation, part *memo.Trace) (step, error) {
	view := memo.View{Mounts: in.Mounts}
	return memo.Once(ctx, c.Memo, memo.Work[step]{Key: []any{call, c.Source.userFlags(), CompilerEnv(in.Env)}, View: view, Part: part, Do: func(trace *memo.Trace) (s step, err error) {
		r := c.rules(ctx, in, call.dir, trace)
		compiler, flags, err := c.commandLine(ctx, r, call)
		if err != nil {
			return s, err
		}
		files := sources(flags)
		for _, file := range files {
			c.UI.Note("compiling %s", Nearby(c.Session.Dir, filepath.Clean(absolute(call.dir, file))))
			s.Commands = append(s.Commands, Command{call.dir, filepath.Clean(absolute(call.dir, file)), append([]string{compiler}, words(flags)...)})
		}
		for _, note := range r.notes {
			if strings.HasPrefix(note, optimisedNote) {
				c.say(note)
			} else {
				s.Notes = append(s.Notes, note)
			}
		}
		var header []string
		if len(files) == 1 && compiler == CXX {
			if header, err = c.precompiled(ctx, in, call, flags, c.Source.Kind == Files, trace); err != nil {
				return s, err
			}
		}
		attempt := func(extra ...string) error {
			if c.Colour {
				extra = append(extra, "-fcolor-diagnostics", "-Qunused-arguments")
			}
			var messages strings.Builder
			args := slices.Concat([]string{compiler}, words(flags), extra)
			err := c.Memo.Run(ctx, in, session.Command{Args: args, Dir: call.dir, Env: call.env, Stdout: &messages, Stderr: &messages}, trace)
			s.messages = messages.String()
			return err
		}
		// Only the plain compile may judge the user's code.
		if err = attempt(header...); header != nil && errors.As(err, new(session.ExitStatus)) {
			err = attempt()
		}
		// A file that derives from none of LLVM's classes may have RTTI of its own.
		if err != nil && !r.facts.RTTI && strings.Contains(s.messages, "requires -frtti") && !has(parse(call.args), "-fno-rtti") {
			s.Notes = nil
			err = attempt("-frtti")
		}
		return s, err
	}})
}
