package android

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// Push is a file or a folder to copy to the device.
type Push struct{ Local, Remote string }

// ParsePush reads LOCAL:REMOTE.
func ParsePush(text string) (Push, error) {
	at := strings.LastIndex(text, ":/")
	if at < 1 {
		return Push{}, fmt.Errorf("--push takes LOCAL:REMOTE with an absolute REMOTE, as in build/demo:%s/, not %q", tmp, text)
	}
	return Push{text[:at], text[at+1:]}, nil
}

// push sends the files that differ from the device's.
func (d *debugging) push(ctx context.Context) error {
	if len(d.Pushes) == 0 {
		return nil
	}
	files, err := d.device.Files(ctx)
	if err != nil {
		return err
	}
	defer files.Close()
	var all []Push
	for _, push := range d.Pushes {
		found, err := expand(files, push)
		if err != nil {
			return fmt.Errorf("cannot push %s: %w", push.Local, err)
		}
		all = append(all, found...)
	}
	step := d.Display.Start("push")
	defer step.Drop()
	var sent, bytes int
	for _, file := range all {
		changed, err := d.update(ctx, files, file, func(n int) {
			bytes += n
			step.Status(file.Local + ", " + units.HumanSize(float64(bytes)))
		})
		if err != nil {
			return fmt.Errorf("cannot push %s to %s: %w; without root, adb can write under %s", file.Local, file.Remote, err, tmp)
		}
		if changed {
			sent++
		}
	}
	if sent > 0 {
		d.Display.Note("pushed %d of %d files, %s", sent, len(all), units.HumanSize(float64(bytes)))
	}
	return nil
}

// expand lists a push's files. A file goes into REMOTE if that is a folder. A folder does so only if REMOTE ends in a slash,
// or a second push would land inside the first.
func expand(files *adb.Files, push Push) (all []Push, err error) {
	info, err := os.Stat(push.Local)
	if err != nil {
		return nil, err
	}
	into := strings.HasSuffix(push.Remote, "/")
	if !into && !info.IsDir() {
		stat, err := files.Stat(push.Remote + "/")
		if into = stat.IsDir(); err != nil {
			return nil, err
		}
	}
	if into {
		push.Remote = path.Join(push.Remote, filepath.Base(push.Local))
	}
	return walkPush(push, info, 0)
}

// walkPush follows links, so that a library is on the device under each of its names.
func walkPush(push Push, info fs.FileInfo, depth int) (all []Push, err error) {
	switch {
	case info.Mode().IsRegular():
		return []Push{push}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", push.Local)
	case depth > 32:
		return nil, errors.New("its links form a loop")
	}
	entries, err := os.ReadDir(push.Local)
	for _, entry := range entries {
		inner := Push{filepath.Join(push.Local, entry.Name()), path.Join(push.Remote, entry.Name())}
		info, err := os.Stat(inner.Local)
		if err != nil {
			return nil, err
		}
		found, err := walkPush(inner, info, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, err
}

// update sends a file unless the device has the same. Hashing a model of gigabytes at each session would take too long,
// so a record in the cache says how both files looked when they were last the same.
func (d *debugging) update(ctx context.Context, files *adb.Files, file Push, progress func(int)) (changed bool, err error) {
	var local unix.Stat_t
	if err := unix.Stat(file.Local, &local); err != nil {
		return false, err
	}
	remote, err := files.Stat(file.Remote)
	if err != nil {
		return false, err
	}
	dir, err := d.Host.Work.Make(workdir.Sessions, "pushed")
	if err != nil {
		return false, err
	}
	record := filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(d.device.Serial+"\x00"+file.Remote))))
	// No program can set ctime, so an edit shows whatever its mtime.
	look := func() string { return fmt.Sprint(local.Dev, local.Ino, local.Size, local.Mtim, local.Ctim, remote) }
	if last, _ := os.ReadFile(record); string(last) == look() {
		return false, nil
	}
	const executable = 0o100
	alike := remote.Mode != 0 && remote.Size == uint32(local.Size) && (remote.Mode&executable == 0) == (local.Mode&executable == 0)
	if changed = !alike || !d.sameContent(ctx, file); changed {
		if err := files.Send(file.Local, file.Remote, progress); err != nil {
			return false, err
		}
		if remote, err = files.Stat(file.Remote); err != nil {
			return false, err
		}
	}
	return changed, os.WriteFile(record, []byte(look()), 0o600)
}

// sameContent uses MD5, the one digest that every Android has a program for. In doubt it says no.
func (d *debugging) sameContent(ctx context.Context, file Push) bool {
	content, err := os.Open(file.Local)
	if err != nil {
		return false
	}
	defer content.Close()
	hash := md5.New()
	_, err = io.Copy(hash, content)
	theirs, remoteErr := d.device.Output(ctx, nil, "md5sum", file.Remote)
	return err == nil && remoteErr == nil && strings.HasPrefix(theirs, fmt.Sprintf("%x", hash.Sum(nil)))
}
