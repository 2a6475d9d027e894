// Package download fetches pinned files into a content-addressed cache. A download resumes, and is verified before it is used.
package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// MaxSize is the largest file that the cache takes.
const MaxSize = 8 << 30

// Request names a file and the places that have it.
type Request struct {
	Name, SHA256 string
	URLs         []string
}

// Cache is a folder of files, each named by its SHA-256.
type Cache struct {
	Dir string
	// Partial is the folder for unfinished files and locks. The default is one in Dir.
	Partial string
	// Stall is how long a server may stay silent. The default is a minute.
	Stall time.Duration
}

// Path is where the cache keeps a file.
func (c Cache) Path(sha string) string { return filepath.Join(c.Dir, sha) }

// Has reports whether the cache holds a file whole.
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

// ErrUnavailable says that no place gave a file.
var ErrUnavailable = errors.New("cannot download")

// Fetch puts a file in the cache, from the first place that has it. It tells progress of each block of bytes.
func (c Cache) Fetch(ctx context.Context, req Request, progress func(bytes int)) error {
	return c.fill(ctx, req.SHA256, func(part string) error {
		var failures []string
		for _, address := range req.URLs {
			err := c.fetchFrom(ctx, address, part, req.SHA256, progress)
			// No other place helps if the file cannot be written.
			if err == nil || ctx.Err() != nil || errors.As(err, new(*fs.PathError)) {
				return errors.Join(err, ctx.Err())
			}
			failures = append(failures, fmt.Sprintf("%s: %v", Redact(address), err))
		}
		return fmt.Errorf("%w %s:\n  %s", ErrUnavailable, req.Name, strings.Join(failures, "\n  "))
	})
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

// fill has one process at a time make a partial file, and renames it once it is whole.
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

// busy is an answer which says that the server may serve the file after a pause.
type busy struct {
	error
	pause time.Duration
}

const retries, maxPause = 3, 30 * time.Second

// fetchFrom goes on for as long as each attempt brings new bytes, and asks a busy server a few times.
func (c Cache) fetchFrom(ctx context.Context, address, part, sha string, progress func(int)) error {
	stale, refusals := size(part) > 0, 0
	for {
		before := size(part)
		err := c.resume(ctx, address, part, progress)
		if err == nil {
			err = verify(part, sha)
		}
		switch refusal, isBusy := errors.AsType[busy](err); {
		case isBusy && refusals < retries:
			refusals++
			select {
			case <-ctx.Done():
			case <-time.After(min(max(refusal.pause, 100*time.Millisecond<<refusals), maxPause)):
			}
		case errors.Is(err, errMismatch) && stale:
			// The first bytes came from elsewhere, and may be the wrong ones.
			stale = false
		case err == nil || ctx.Err() != nil || size(part) <= before:
			return err
		}
	}
}

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (c Cache) resume(ctx context.Context, address, part string, progress func(int)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := cmp.Or(c.Stall, time.Minute)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("no data for %v", stall)) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.Unwrap(err)
	}
	req.Header.Set("Accept-Encoding", "identity")
	have := size(part)
	if have > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", have))
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer resp.Body.Close()
	mode := os.O_APPEND
	switch {
	case resp.StatusCode == http.StatusRequestedRangeNotSatisfiable && have > 0:
		return nil
	case resp.StatusCode == http.StatusOK:
		mode, have = os.O_TRUNC, 0
	case resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return busy{errors.New(resp.Status), time.Duration(seconds) * time.Second}
	case resp.StatusCode != http.StatusPartialContent:
		return errors.New(resp.Status)
	}
	if have+resp.ContentLength > MaxSize {
		return fmt.Errorf("it is larger than the limit of %d GiB", MaxSize>>30)
	}
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(file, Counter(func(n int) {
		watchdog.Reset(stall)
		progress(n)
	})), io.LimitReader(resp.Body, MaxSize-have))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the connection was cut off after %d bytes", size(part))
	}
	return errors.Join(err, file.Close())
}

// Counter is a writer that only reports sizes.
type Counter func(int)

func (c Counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}

// Redact drops the parts of a URL that may hold credentials.
func Redact(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}
