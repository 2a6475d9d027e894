package compile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// headerFlags is a compile's flags, sorted by what they mean to a precompiled header of the toolchain's.
type headerFlags struct {
	// shared change how any header is read, and macros only matter to one that mentions them.
	shared, macros []option
	// dirs are the project's include directories, in the order in which a quoted include searches them.
	dirs []string
}

var (
	plainFlag = regexp.MustCompile(`^(-f[\w+-]+(=[\w+,-]*)?|-m[\w.=+-]+|-O\w*|-g[\w-]*|-pthread|--system-header-prefix=.*)$`)
	// These read more files, or change which are found.
	notPlain   = regexp.MustCompile(`^-f(\w*-?modules|plugin|pass-plugin|profile|sanitize-\w*list)|^-mllvm`)
	irrelevant = regexp.MustCompile(`^(-c|-shared|-o|-M\w*|-W.*|-w|-Q.*|-pedantic.*|-pipe|-rdynamic|-f(no-)?(color-diagnostics|diagnostics-.*)|-fuse-ld=.*|-f\w+-prefix-map=.*)$`)
)

// sortFlags fails if a flag has an effect on headers that is not known.
func sortFlags(flags []option, dir string) (sorted headerFlags, ok bool) {
	dirs := map[string][]string{}
	for _, o := range flags {
		switch {
		case o.namesLLVMHeaders():
			sorted.shared = append(sorted.shared, option{"-isystem", images.Prefix + "/include"})
		case o.isIncludeDir() && o.value == wrapperDir():
			sorted.shared = append(sorted.shared, option{"-isystem", o.value})
		case o.isIncludeDir() && session.InImage(absolute(dir, o.value)) && !session.Within(absolute(dir, o.value), session.Work):
			sorted.shared = append(sorted.shared, o)
		case o.isIncludeDir():
			dirs[o.name] = append(dirs[o.name], absolute(dir, o.value))
		case strings.HasPrefix(o.macro(), "_") || o.macro() == "NDEBUG" || o.is("-std=", "-stdlib="):
			sorted.shared = append(sorted.shared, o)
		case o.macro() != "":
			sorted.macros = append(sorted.macros, o)
		case o.name == "" || o.isForLinker() || o == option{"-x", "c++"} || irrelevant.MatchString(o.name) && !strings.HasPrefix(o.name, "-Wp,"):
		case plainFlag.MatchString(o.name) && !notPlain.MatchString(o.name):
			sorted.shared = append(sorted.shared, o)
		default:
			return sorted, false
		}
	}
	sorted.dirs = slices.Concat(dirs["-iquote"], dirs["-I"], dirs["-isystem"], dirs["-idirafter"])
	return sorted, true
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// header is a precompiled header, which any file of any project may use.
type header struct {
	path string
	// files are the headers in it, and lookups the names that would have been found in an earlier include directory.
	files, lookups []string
}

// precompiled returns the flags that give a compile a precompiled header, if one can be used without any change of meaning.
// Unless eager, a header is made only when it is wanted a second time, since that takes longer than one compile.
func (c *Compiler) precompiled(ctx context.Context, in *session.Session, call invocation, flags []option, eager bool, trace *memo.Trace) ([]string, error) {
	view := memo.View{Mounts: in.Mounts}
	sorted, ok := sortFlags(flags, call.dir)
	if !ok || len(call.env)+len(CompilerEnv(in.Env)) > 0 {
		return nil, nil
	}
	p := findPreamble(absolute(call.dir, sources(flags)[0]), sorted.dirs, func(path string) ([]byte, error) { return view.ReadFile(path, trace) })
	if p.text() == "" || !eager && !c.wantedBefore(p.text()) {
		return nil, nil
	}
	for {
		h, err := c.makeHeader(ctx, p.text(), sorted.shared)
		if h.path == "" || err != nil {
			return nil, err
		}
		for _, dir := range slices.Concat(p.dirs, sorted.dirs) {
			if slices.ContainsFunc(h.lookups, func(name string) bool { return view.Exists(dir+"/"+name, trace) }) {
				return nil, nil
			}
		}
		names := slices.Clone(p.guards)
		for _, o := range sorted.macros {
			if slices.Contains(p.guards, o.macro()) {
				return nil, nil
			}
			names = append(names, o.macro())
		}
		mentioned, err := mentions(ctx, in, h.files, names)
		switch {
		case err != nil || slices.ContainsFunc(p.guards, func(name string) bool { return slices.Contains(mentioned, name) }):
			return nil, ctx.Err()
		case len(mentioned) == 0:
			// Its files are the image's, and its flags are in its name, so clang need not check each again.
			return []string{"-include-pch", h.path, "-Xclang", "-fno-validate-pch"}, nil
		}
		// These macros change the headers, so they need a precompiled header of their own.
		sorted.macros = slices.DeleteFunc(sorted.macros, func(o option) bool {
			if slices.Contains(mentioned, o.macro()) {
				sorted.shared = append(sorted.shared, o)
				return true
			}
			return false
		})
	}
}

func (c *Compiler) wantedBefore(text string) bool {
	entry, err := c.Memo.Entry("wanted", text)
	if err != nil {
		return false
	}
	defer entry.Close()
	return errors.Is(os.Mkdir(entry.Path("before"), 0o700), os.ErrExist)
}

// mentions returns those of some names that are words in the files.
func mentions(ctx context.Context, in *session.Session, files, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := in.Output(ctx, append([]string{"env", "LC_ALL=C", "grep", "-ohwF", "-e", strings.Join(names, "\n"), "--"}, files...)...)
	if errors.Is(err, session.ExitStatus(1)) {
		return nil, nil
	}
	return strings.Fields(out), err
}

// makeHeader returns a header with no path if the text does not compile by itself.
func (c *Compiler) makeHeader(ctx context.Context, text string, flags []option) (header, error) {
	tool, err := c.Memo.Tool(ctx, "header-"+memo.Digest(text, flags), func(maker *session.Session, tool memo.Tool) error {
		// The compiler looks here for every name that a project's include directory could supply.
		const first = "empty"
		if err := errors.Join(os.WriteFile(tool.HostDir+"/first.h", []byte(text), 0o644), mkdir(ctx, maker, session.Scratch+"/"+first)); err != nil {
			return err
		}
		var messages strings.Builder
		log, whole, err := c.Memo.Observe(ctx, maker, session.Command{Stdout: &messages, Stderr: &messages, Args: slices.Concat(
			[]string{CXX, "-I" + session.Scratch + "/" + first}, words(flags),
			[]string{"-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-x", "c++-header", tool.Dir + "/first.h"},
			[]string{"-MD", "-MT", "header", "-MF", tool.Dir + "/files", "-o", tool.Dir + "/first.pch"},
		)})
		if errors.Is(err, session.ExitStatus(1)) && !strings.Contains(messages.String(), "No space left") || err == nil && (!whole || messages.Len() > 0) {
			return os.RemoveAll(tool.HostDir + "/first.pch")
		} else if err != nil {
			return Explain(err, "cannot precompile LLVM's headers\n%s", &messages)
		}
		var lookups []string
		for _, seen := range log {
			if name, ok := strings.CutPrefix(seen.Path, session.Scratch+"/"+first+"/"); ok && name != "" {
				lookups = append(lookups, name)
			}
		}
		return os.WriteFile(tool.HostDir+"/lookups", []byte(strings.Join(lookups, "\n")), 0o644)
	})
	lookups, missing := os.ReadFile(tool.HostDir + "/lookups")
	if err != nil || missing != nil {
		return header{}, err
	}
	rule, err := os.ReadFile(tool.HostDir + "/files")
	files := slices.DeleteFunc(strings.Fields(string(rule)), func(word string) bool { return !filepath.IsAbs(word) })
	return header{tool.Dir + "/first.pch", files, strings.Fields(string(lookups))}, err
}

func mkdir(ctx context.Context, in *session.Session, dir string) error {
	return in.Call(ctx, session.Command{Args: []string{"mkdir", "-p", dir}})
}
