package session

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"

	"github.com/tcb-dev/tcb/internal/workdir"
)

//go:embed scripts
var scripts embed.FS

// Scripts is the folder in which the host has the sessions' scripts.
func (h Host) Scripts(ctx context.Context) (string, error) {
	_, dir, err := unpackScripts(ctx, h.Work)
	return dir, err
}

func unpackScripts(ctx context.Context, root workdir.Dir) (version, dir string, err error) {
	files, err := fs.Sub(scripts, "scripts")
	if err != nil {
		return "", "", err
	}
	hash := sha256.New()
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		fmt.Fprintf(hash, "%s %d %s", name, len(content), content)
		return err
	})
	if err != nil {
		return "", "", err
	}
	version = fmt.Sprintf("%.4x", hash.Sum(nil))
	dir, err = root.Unpack(ctx, "session-"+version, func(dir string) error { return os.CopyFS(dir, files) })
	return version, dir, err
}
