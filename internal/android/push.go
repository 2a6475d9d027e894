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
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/workdir"
)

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
	var all []project.Push
	for _, push := range d.Pushes {
		found, err := expand(files, push)
		if err != nil {
			return fmt.Errorf("cannot push %s: %w", push.Name, err)
		}
		all = append(all, found...)
	}
	step := d.ui.Start("push")
	defer step.Drop()
	var sent, bytes int
	for _, file := range all {
		changed, err := d.update(ctx, files, file, func(n int) {
			bytes += n
			step.Status(file.Name + ", " + units.HumanSize(float64(bytes)))
		})
		if err != nil {
			return fmt.Errorf("cannot push %s to %s: %w; without root, adb can write under %s", file.Name, file.Remote, err, tmp)
		}
		if changed {
			sent++
		}
	}
	if sent > 0 {
		d.ui.Note("pushed %d of %d files, %s", sent, len(all), units.HumanSize(float64(bytes)))
	}
	return nil
}

// expand lists a push's files. A file goes inside REMOTE if that is a directory. A directory goes inside REMOTE only if
// REMOTE ends in a slash, since a second push would otherwise land inside the first.
func expand(files *adb.Files, push project.Push) (all []project.Push, err error) {
	info, err := os.Stat(push.Local)
	if err != nil {
		return nil, err
	}
	into := strings.HasSuffix(push.Remote, "/")
	if !into && !info.IsDir() {
		stat, err := files.Stat(push.Remote + "/")
		if err != nil {
			return nil, err
		}
		into = stat.IsDir()
	}
	if into {
		push.Remote = path.Join(push.Remote, filepath.Base(push.Name))
	}
	return walkPush(push, info, 0)
}

// walkPush follows links, so that a library is on the device under each of its names.
func walkPush(push project.Push, info fs.FileInfo, depth int) (all []project.Push, err error) {
	switch {
	case info.Mode().IsRegular():
		return []project.Push{push}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a directory", push.Name)
	case depth > 32:
		return nil, errors.New("its links form a loop")
	}
	entries, err := os.ReadDir(push.Local)
	for _, entry := range entries {
		inner := project.Push{Name: filepath.Join(push.Name, entry.Name()), Local: push.Local + "/" + entry.Name(), Remote: path.Join(push.Remote, entry.Name())}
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

// update sends a file unless the device already has it. Hashing gigabytes in every session would take too long,
// so tcb records the metadata that both files had when they were last equal.
func (d *debugging) update(ctx context.Context, files *adb.Files, file project.Push, progress func(int)) (changed bool, err error) {
	var local unix.Stat_t
	if err := unix.Stat(file.Local, &local); err != nil {
		return false, err
	}
	remote, err := files.Stat(file.Remote)
	if err != nil {
		return false, err
	}
	dir, err := d.host.Work.Make(workdir.Sessions, "pushed")
	if err != nil {
		return false, err
	}
	record := filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(d.device.Serial+"\x00"+file.Remote))))
	// No program can set ctime, so an edit shows whatever its mtime.
	metadata := func() string { return fmt.Sprint(local.Dev, local.Ino, local.Size, local.Mtim, local.Ctim, remote) }
	if last, _ := os.ReadFile(record); string(last) == metadata() {
		return false, nil
	}
	const executable = 0o100
	alike := remote.Mode != 0 && remote.Size == uint32(local.Size) && (remote.Mode&executable == 0) == (local.Mode&executable == 0)
	changed = !alike || !d.sameContent(ctx, file)
	if changed {
		if err := files.Send(file.Local, file.Remote, progress); err != nil {
			return false, err
		}
		if remote, err = files.Stat(file.Remote); err != nil {
			return false, err
		}
	}
	return changed, os.WriteFile(record, []byte(metadata()), 0o600)
}

// sameContent uses MD5, the only digest for which every Android version has a program. It returns false on any error.
func (d *debugging) sameContent(ctx context.Context, file project.Push) bool {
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
