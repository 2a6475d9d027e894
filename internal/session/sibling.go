package session

import (
	"context"
	"slices"

	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// OpenBuilder starts a second container for a project's build. It shares Work, and sees the user's files read-only, except for
// those in hidden. If replacement is not empty, that host directory takes the place of dir and is writable.
func (s *Session) OpenBuilder(ctx context.Context, dir, replacement string, hidden []string) (*Session, error) {
	var mounts Mounts
	for _, m := range s.user {
		if m.ReadOnly = true; !slices.Contains(hidden, m.Target) && (replacement == "" || !Within(m.Target, dir)) {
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
	return s.openSibling(ctx, Spec{Image: s.Image, Dir: dir, Env: append([]string{"HOME=" + Scratch}, s.Env...)}, mounts)
}

// OpenToolmaker starts a second container that can write Tools, and has nothing of any project.
func (s *Session) OpenToolmaker(ctx context.Context) (*Session, error) {
	scripts, _ := s.Mounts.Find(Scripts)
	tools := engine.Mount{Source: s.Host.Work.Path(workdir.Sessions, ImageName(s.Image), workdir.Tools), Target: Tools}
	return s.openSibling(ctx, Spec{Image: s.Image, Dir: Scratch}, Mounts{scripts, tools})
}

func (s *Session) openSibling(ctx context.Context, spec Spec, mounts Mounts) (*Session, error) {
	sibling := &Session{Spec: spec, Host: s.Host, Mounts: mounts}
	if err := sibling.start(ctx, sibling.containerSpec(nil)); err != nil {
		_ = sibling.Close()
		return nil, err
	}
	return sibling, nil
}
