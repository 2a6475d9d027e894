package session

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
)

//go:embed scripts
var ownScripts embed.FS

// UnpackScripts merges the directory "scripts" of each file system with the session's own, and returns the result on the host.
func (h Host) UnpackScripts(ctx context.Context, sets ...fs.FS) (string, error) {
	var trees []fs.FS
	hash := sha256.New()
	for _, set := range append([]fs.FS{ownScripts}, sets...) {
		tree, err := fs.Sub(set, "scripts")
		if err != nil {
			return "", err
		}
		trees = append(trees, tree)
		fmt.Fprintln(hash, Digest(tree))
	}
	return h.Work.Unpack(ctx, fmt.Sprintf("session-%.8x", hash.Sum(nil)), func(dir string) error {
		for _, tree := range trees {
			if err := os.CopyFS(dir, tree); err != nil {
				return err
			}
		}
		return nil
	})
}

// Digest identifies the content of embedded files.
func Digest(files fs.FS) string {
	hash := sha256.New()
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := fs.ReadFile(files, name)
		fmt.Fprintf(hash, "%s %d %s", name, len(content), content)
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil))
}
