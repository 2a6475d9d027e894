package dap

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tcb-dev/tcb/internal/session"
)

// paths translates between the editor's paths and a session's. They differ for the image's files, and where the
// editor reached the project through a symbolic link.
type paths struct {
	mu sync.Mutex
	// aliases holds the editor's name for some real paths.
	aliases map[string]string
}

// learn notes how the editor names a path, and returns the real one.
func (p *paths) learn(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return path
	}
	from, to := resolved, filepath.Clean(path)
	for from != to && filepath.Base(from) == filepath.Base(to) {
		if parent, _ := filepath.EvalSymlinks(filepath.Dir(to)); parent != filepath.Dir(from) {
			break
		}
		from, to = filepath.Dir(from), filepath.Dir(to)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if from != to {
		p.aliases[from] = to
	}
	return resolved
}

func (p *paths) alias(path string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if alias, ok := p.aliases[dir]; ok {
			return alias + strings.TrimPrefix(path, dir)
		}
	}
	return path
}

func eachSource(value object, do func(source object, path string)) {
	visit("", value, func(key string, o object) {
		if path, ok := o["path"].(string); ok && (key == "source" || key == "location") {
			do(o, path)
		}
	})
}

func (p *paths) toSession(s *session.Session, arguments object) {
	eachSource(arguments, func(source object, path string) {
		own, ok := s.OwnPath(path)
		if !ok {
			own = p.learn(path)
		}
		source["path"] = own
	})
}

// toEditor first mirrors the image's files that the body names. asked holds those that were tried before.
func (p *paths) toEditor(ctx context.Context, s *session.Session, body object, asked map[string]bool) (err error) {
	onHost := func(path string) bool {
		_, err := os.Stat(s.HostPath(path))
		return err == nil
	}
	var missing []string
	eachSource(body, func(_ object, path string) {
		if session.InImage(path) && !asked[path] && !onHost(path) {
			missing, asked[path] = append(missing, filepath.Clean(path)), true
		}
	})
	if len(missing) > 0 {
		err = s.Mirror(ctx, missing...)
	}
	eachSource(body, func(source object, path string) {
		if !session.InImage(path) {
			source["path"] = p.alias(path)
		} else if onHost(path) {
			source["path"] = s.HostPath(path)
		}
	})
	return err
}
