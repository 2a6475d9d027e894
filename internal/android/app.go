package android

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/internal/adb"
)

const appStartTimeout = 30 * time.Second

// findApp finds a running app, or else starts the app so that it waits for a debugger.
func (d *debugging) findApp(ctx context.Context, shell user) (target, error) {
	app := user{Device: d.device, app: d.Package}
	home, err := app.output(ctx, "sh", "-c", "pwd")
	if failure, ok := errors.AsType[adb.Failure](err); ok {
		return target{}, explainRunAs(d.Package, failure.Output)
	} else if err != nil {
		return target{}, err
	}
	app.home = strings.TrimSpace(home)
	pid, err := pidOf(ctx, shell, d.Package)
	if err != nil {
		return target{}, err
	}
	running := pid != 0
	if running {
		d.ui.Note("%s is running already; to debug its start, first run: adb shell am force-stop %[1]s", d.Package)
	} else if pid, err = d.startApp(ctx, shell); err != nil {
		return target{}, err
	}
	t, err := inspect(ctx, app, pid)
	t.art, t.launched = true, !running
	if t.launched {
		t.release = func() error {
			go d.greetAsJavaDebugger(pid)
			return nil
		}
	}
	return t, err
}

// explainRunAs matches only a few words, since the whole message varies between Android versions.
func explainRunAs(name, output string) error {
	switch lower := strings.ToLower(output); {
	case strings.Contains(lower, "not debuggable"):
		return fmt.Errorf("%s is not debuggable; install its debug variant, or set `debuggable true` for its build type in build.gradle", name)
	case strings.Contains(lower, "unknown"):
		return fmt.Errorf("%s is not installed; list the apps with: adb shell pm list packages -3", name)
	}
	return fmt.Errorf("cannot act as %s: %s", name, output)
}

var componentLine = regexp.MustCompile(`(?m)^[\w.]+/[\w.$]+$`)

func (d *debugging) startApp(ctx context.Context, shell user) (pid int, err error) {
	resolved, err := shell.output(ctx, "cmd", "package", "resolve-activity", "--brief", "-c", "android.intent.category.LAUNCHER", d.Package)
	activity := componentLine.FindString(resolved)
	if activity == "" {
		return 0, errors.Join(fmt.Errorf("%s has no launcher activity; start it yourself, and run this again", d.Package), err)
	}
	defer d.ui.Start("start " + activity).Drop()
	// Otherwise an app that the session fails to reach would wait for ever.
	d.atEnd = append(d.atEnd, func() { _, _ = shell.output(d.life, "am", "force-stop", d.Package) })
	said, err := shell.output(ctx, "am", "start", "-D", "-n", activity)
	for deadline := time.Now().Add(appStartTimeout); err == nil && pid == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("%s did not start; look for the cause with: adb logcat -d\n%s", d.Package, said)
		}
		pid, err = pidOf(ctx, shell, d.Package)
	}
	return pid, err
}

// greetAsJavaDebugger ends the wait of `am start -D`, which is for a Java debugger.
func (d *debugging) greetAsJavaDebugger(pid int) {
	var err error
	// The app registers with adbd some time after its process starts, and not while LLDB has it stopped.
	for d.life.Err() == nil {
		var conn io.ReadWriteCloser
		if conn, err = d.device.Dial(d.life, fmt.Sprint("jdwp:", pid)); err == nil {
			if err = greet(conn); err == nil {
				// The app goes on once its debugger has been quiet for 1.3 s.
				time.Sleep(2 * time.Second)
			}
			conn.Close()
			if err == nil {
				return
			}
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func greet(conn io.ReadWriter) error {
	const handshake = "JDWP-Handshake"
	// The app counts a debugger as attached from its first command. This is VirtualMachine.IDSizes.
	const idSizes = "\x00\x00\x00\x0b" + "\x00\x00\x00\x01" + "\x00" + "\x01\x07"
	if _, err := io.WriteString(conn, handshake); err != nil {
		return err
	}
	answer := make([]byte, len(handshake))
	if _, err := io.ReadFull(conn, answer); err != nil || string(answer) != handshake {
		return errors.Join(errors.New("no JDWP handshake"), err)
	}
	if _, err := io.WriteString(conn, idSizes); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, len(idSizes)))
	return err
}
