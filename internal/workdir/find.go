package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// spare holds the caches of users who cannot write their home. It outlives a restart.
var spare = "/var/tmp"

// Find returns the folder tcb in TCB_CACHE_DIR, or in the user's cache folder, or if that is closed to them in one under spare.
func Find() (Dir, error) {
	parent := os.Getenv("TCB_CACHE_DIR")
	if parent == "" {
		var err error
		if parent, err = os.UserCacheDir(); err != nil || !writable(filepath.Join(parent, "tcb")) {
			if parent, err = private(filepath.Join(spare, fmt.Sprint("tcb-cache-", os.Getuid()))); err != nil {
				return "", fmt.Errorf("cannot place the cache: your cache folder cannot be written, and %w; set TCB_CACHE_DIR to a writable folder", err)
			}
		}
	}
	root, err := filepath.Abs(filepath.Join(parent, "tcb"))
	return Dir(root), err
}

// writable reports whether a folder can be written, or made.
func writable(dir string) bool {
	err := unix.Access(dir, unix.W_OK)
	return err == nil || errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) && writable(filepath.Dir(dir))
}

// private makes a folder where others can too. One of theirs could hold code that a session would run.
func private(dir string) (string, error) {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return dir, err
	}
	info, err := os.Lstat(dir)
	if err == nil && (info.Mode().Type() != fs.ModeDir || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid()) {
		err = fmt.Errorf("%s is not yours alone", dir)
	}
	return dir, err
}
