package input

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

var definedTwice = regexp.MustCompile(`Linking globals named '([\w.$]+)': symbol multiply defined`)

// link joins the units. A compile_commands.json may describe several programs, so there a name that is defined again is renamed.
func (r *Reader) link(ctx context.Context, paths []string) (string, error) {
	const linked = Dir + "/linked.bc"
	flags := slices.DeleteFunc(slices.Clone(r.OptFlags), func(flag string) bool { return !strings.Contains(flag, "opaque-pointers") })
	for renamed := map[string]bool{}; ; {
		messages, err := r.Session.Output(ctx, slices.Concat([]string{"llvm-link"}, flags, paths, []string{"-o", linked})...)
		if !errors.As(err, new(session.ExitStatus)) {
			r.UI.Print(messages)
			return linked, err
		}
		// This also explains a unit that is not valid IR.
		for i, unit := range r.Units {
			if text := fmt.Sprintf("%s/%d/%s.ll", Dir, i, stem(unit.Path)); paths[i] != text {
				if err := errors.Join(r.view().Reset(filepath.Dir(text)), r.render(ctx, unit, paths[i], text, &memo.Trace{})); err != nil {
					return "", err
				}
				paths[i] = text
			}
		}
		match := definedTwice.FindStringSubmatch(messages)
		if match == nil || renamed[match[1]] {
			return "", compile.Explain(err, "the inputs cannot be linked into one module:\n%s", excerpt(messages))
		}
		renamed[match[1]] = true
		if err := r.rename(match[1], paths); err != nil {
			return "", err
		}
	}
}

// rename gives each later definition of a name the suffix of its file.
func (r *Reader) rename(name string, paths []string) error {
	quoted := regexp.QuoteMeta(name)
	defines := regexp.MustCompile(`(?m)^(define ([^@\n]*)@` + quoted + `\(|@` + quoted + ` = (.*))`)
	notStrong := regexp.MustCompile(`^(external|extern_weak|internal|private|weak|linkonce|common|available_externally)`)
	uses := regexp.MustCompile(`"[^"\n]*"|@[\w.$-]+`)
	var first string
	for i, unit := range r.Units {
		text, err := r.view().ReadFile(paths[i], nil)
		if err != nil {
			return err
		}
		match := defines.FindSubmatch(text)
		shown := compile.Nearby(r.Session.Dir, unit.Path)
		switch {
		case match == nil || notStrong.Match(slices.Concat(match[2], match[3])):
			continue
		case first == "":
			first = shown
			continue
		case unit.Dir == "":
			return fmt.Errorf("%s and %s both define %s, so they cannot be linked into one module", first, shown, name)
		}
		other := fmt.Sprintf("%s.%d", name, i)
		r.UI.Note("%s defines %s as %s does, so there it is renamed %s", shown, name, first, other)
		text = uses.ReplaceAllFunc(text, func(token []byte) []byte {
			if string(token) == "@"+name {
				return []byte("@" + other)
			}
			return token
		})
		if err := r.view().WriteFile(paths[i], text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
