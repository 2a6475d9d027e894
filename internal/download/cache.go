// Package download fetches pinned files into a content-addressed cache. A download resumes, and is verified before it is used.
package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// MaxSize is the largest file that the cache takes.
const MaxSize = 8 << 30

// Cache is a folder of files, each named by its SHA-256.
type Cache struct {
	Dir string
	// Partial is the folder for unfinished files and locks. The default is one in Dir.
	Partial string
}

// Path is where the cache keeps a file.
func (c Cache) Path(sha string) string { return filepath.Join(c.Dir, sha) }

// Has reports whether the cache holds a file with the right checksum.
func (c Cache) Has(sha string) bool {
	sum, err := Sum(c.Path(sha))
	return err == nil && sum == sha
}

// Sum is the SHA-256 of a file.
func Sum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// Add puts what write produces in the cache, if it has the digest.
func (c Cache) Add(ctx context.Context, sha string, write func(io.Writer) error) error {
	return c.fill(ctx, sha, func(part string) error {
		file, err := os.Create(part)
		if err != nil {
			return err
		}
		if err := errors.Join(write(file), file.Close()); err != nil {
			return errors.Join(err, os.Remove(part))
		}
		return verify(part, sha)
	})
}

// fill lets one process at a time produce a file under a temporary name, and renames it when it is complete.
func (c Cache) fill(ctx context.Context, sha string, produce func(part string) error) error {
	partial := cmp.Or(c.Partial, filepath.Join(c.Dir, "partial"))
	if err := os.MkdirAll(partial, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(partial, sha[:2]+".lock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if c.Has(sha) {
		return nil
	}
	part := filepath.Join(partial, sha)
	if err := produce(part); err != nil {
		return err
	}
	return os.Rename(part, c.Path(sha))
}

var errMismatch = errors.New("wrong checksum")

// verify removes a file that does not have the digest.
func verify(path, want string) error {
	got, err := Sum(path)
	if err != nil || got == want {
		return err
	}
	return errors.Join(fmt.Errorf("%w: expected sha256 %s, got %s", errMismatch, want, got), os.Remove(path))
}
