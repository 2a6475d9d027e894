package adb

import (
	"strings"
	"testing"
)

// Debian's adbd asks for no key, so these states cannot be had from it.
func TestPick(t *testing.T) {
	const locked, denied = "R5\tunauthorized\n", "X1\tno permissions (user in plugdev group; are your udev rules wrong?)\n"
	for _, c := range []struct{ list, serial, want string }{
		{"old\toffline\nhost:5555\tdevice\n", "", "host:5555"},
		{"a\tdevice\nb\tdevice\n", "b", "b"},
		{"a\tdevice\nb\tdevice\n", "", "several devices are ready; name one with --serial or ANDROID_SERIAL:\n  a  ready\n  b  ready"},
		{locked, "", "no device is ready:\n  R5  unauthorized: unlock it"},
		{"a\tdevice\n" + locked, "R5", "the device R5 is unauthorized: unlock it"},
		{denied, "X1", "the device X1 is no permissions (user in plugdev group; are your udev rules wrong?): give your user access"},
		{"a\trecovery\n", "a", "the device a is recovery: start Android"},
		{"", "", "adb sees no device;"},
	} {
		got, err := pick(c.list, c.serial)
		if err == nil && got != c.want || err != nil && (len(c.want) < 10 || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%q with %q gave %q, %v", c.list, c.serial, got, err)
		}
	}
}

func TestLocate(t *testing.T) {
	for _, c := range []struct {
		socket, host, port string
		want               Server
	}{
		{"", "", "", Server{"tcp", "127.0.0.1:5037", true}},
		{"", "windows.invalid", "6000", Server{"tcp", "windows.invalid:6000", false}},
		{"tcp:7000", "windows.invalid", "6000", Server{"tcp", "127.0.0.1:7000", true}},
		{"tcp:[::2]:7000", "", "", Server{"tcp", "[::2]:7000", false}},
		{"localfilesystem:/run/a:b", "", "", Server{"unix", "/run/a:b", true}},
		{"tcp:windows.invalid", "", "", Server{}},
		{"vsock:1", "", "", Server{}},
	} {
		t.Setenv("ADB_SERVER_SOCKET", c.socket)
		t.Setenv("ANDROID_ADB_SERVER_ADDRESS", c.host)
		t.Setenv("ANDROID_ADB_SERVER_PORT", c.port)
		if got, err := Locate(); got != c.want || (err == nil) != (c.want != Server{}) {
			t.Errorf("%+v gave %v, %v", c, got, err)
		}
	}
}
