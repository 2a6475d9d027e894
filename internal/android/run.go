package android

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// Run builds the project if asked, finds the device and the images, and runs a session. editor is nil for a session
// on the terminal. The exit code of a launched program is returned as a session.ExitStatus.
func Run(ctx context.Context, u *ui.UI, request project.DeviceRequest, editor session.Editor) error {
	if request.Build != "" {
		if err := runBuildCommand(ctx, u, request.Session.Root, request.Build); err != nil {
			return err
		}
	}
	d := &debugging{DeviceRequest: request, ui: u, editor: editor, terminal: u.OnTerminal() && request.CommandFile == ""}
	if err := d.resolveLocalFiles(); err != nil {
		return err
	}
	if request.Stdin != "" {
		input, err := os.Open(request.Stdin)
		if err != nil {
			return fmt.Errorf("cannot read --stdin: %w", err)
		}
		defer input.Close()
		d.input = input
	} else if request.Batch {
		d.input = u.In
	}
	if err := d.findDevice(ctx); err != nil {
		return err
	}
	s, err := store.Open(ctx, u.Display, store.Options{Cache: request.Session.Toolchain.Cache})
	if err != nil {
		return err
	}
	defer s.Close()
	d.host = project.Host(s, u)
	if err := d.chooseImages(ctx, s); err != nil {
		return err
	}
	return d.debug(ctx)
}

func runBuildCommand(ctx context.Context, u *ui.UI, dir, line string) error {
	u.Note("%s", line)
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, u.Err, u.Err
	// The command gets its own process group, so that an interrupt also ends the compilers that it started.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	// ErrWaitDelay means that the command succeeded, but a daemon that it started still holds its output.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the build command of %s failed: %w", filepath.Join(dir, project.FileName), err)
	}
	return nil
}

// resolveLocalFiles checks that the request's files exist, and resolves the links in those that LLDB will read.
func (d *debugging) resolveLocalFiles() (err error) {
	for _, push := range d.Pushes {
		if _, err := os.Stat(push.Local); err != nil {
			return fmt.Errorf("cannot read --push: %w", err)
		}
	}
	d.Symbols, d.SourceMap = slices.Clone(d.Symbols), slices.Clone(d.SourceMap)
	for i, path := range d.Symbols {
		if d.Symbols[i], err = filepath.EvalSymlinks(path); err != nil {
			return fmt.Errorf("cannot read --symbols: %w", err)
		}
	}
	for i, m := range d.SourceMap {
		if d.SourceMap[i].To, err = filepath.EvalSymlinks(m.To); err != nil {
			return fmt.Errorf("cannot read --source-map: %w", err)
		}
	}
	return nil
}

func (d *debugging) findDevice(ctx context.Context) error {
	server, err := adb.Locate()
	if err != nil {
		return err
	}
	defer d.ui.Wait("ask adb for the device")()
	d.device, err = server.Device(ctx, d.Serial)
	return err
}

// chooseImages finds the lldb-servers and an LLDB for them, and warns about known limits of the pair.
func (d *debugging) chooseImages(ctx context.Context, s store.Store) (err error) {
	if d.servers, err = s.Servers(ctx, d.NDK); err != nil {
		return err
	}
	if d.CommandFile != "" {
		d.ui.Note("using %s on %s", d.servers.Manifest.ShortName(), d.device.Serial)
		return nil
	}
	if d.lldb, err = d.Session.Toolchain.ChooseLLDB(ctx, s, d.servers); err != nil {
		return err
	}
	lldb, servers := d.lldb.Manifest, d.servers.Manifest
	d.ui.Note("using %s and %s on %s", lldb.ShortName(), servers.ShortName(), d.device.Serial)
	if trouble := toolchains.PairTrouble(lldb.Major(), servers.Major(), d.Package != ""); trouble != nil {
		d.ui.Note("%v", trouble)
	}
	if !lldb.Features["lzma"] {
		d.ui.Note("this LLDB has no LZMA support, so it can name only the exported functions of Android's own libraries; for an LLDB that names all, run: tcb build lldb")
	}
	return nil
}
