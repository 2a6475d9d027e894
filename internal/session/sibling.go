package session

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// BuilderMounts returns the mounts of a container for a project's build. It shares Work, and has the user's files read-only, as far as
// they hold one of the visible paths. If replacement is not empty, that host directory takes the place of dir and is writable.
func (s *Session) BuilderMounts(visible []string, dir, replacement string) (mounts Mounts) {
	for _, m := range s.user {
		m.ReadOnly = true
		needed := m.Source == "" || slices.ContainsFunc(visible, func(path string) bool {
			resolved, err := filepath.EvalSymlinks(path)
			return err == nil && Within(resolved, m.Source)
		})
		if needed && (replacement == "" || !Within(m.Target, dir)) {
			mounts = append(mounts, m)
		}
	}
	if replacement != "" {
		mounts = append(mounts, engine.Mount{Source: replacement, Target: dir})
	}
	for _, target := range []string{Scripts, Tools, Work} {
		m, _ := s.Mounts.Find(target)
		mounts = append(mounts, m)
	}
	if _, ok := mounts.Find("/tmp"); !ok {
		mounts = append(mounts, engine.Mount{Target: "/tmp"})
	}
	return mounts
}

// OpenBuilder starts a second container, with the result of BuilderMounts.
func (s *Session) OpenBuilder(ctx context.Context, dir string, mounts Mounts) (*Session, error) {
	return s.openSibling(ctx, Spec{Image: s.Image, Dir: dir, Env: append([]string{"HOME=" + Scratch}, s.Env...)}, mounts)
}

// OpenToolmaker starts a second container that can write Tools, and has nothing of any project.
func (s *Session) OpenToolmaker(ctx context.Context) (*Session, error) {
	scripts, _ := s.Mounts.Find(Scripts)
	tools := engine.Mount{Source: s.Host.Work.Path(workdir.Sessions, s.Image.ShortID(), workdir.Tools), Target: Tools}
	// Not in Scratch: the engine would create that working directory for root alone, and its tmpfs would take the same mode.
	return s.openSibling(ctx, Spec{Image: s.Image, Dir: "/"}, Mounts{scripts, tools})
}

func (s *Session) openSibling(ctx context.Context, spec Spec, mounts Mounts) (*Session, error) {
	sibling := &Session{Spec: spec, Host: s.Host, Mounts: mounts}
	if err := sibling.start(ctx, sibling.containerSpec(nil)); err != nil {
		_ = sibling.Close()
		return nil, err
	}
	return sibling, nil
}
