package adb

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// Device is one device of a server.
type Device struct {
	server Server
	Serial string
}

// Device returns the device with a serial, or with none the only one that can be used.
func (s Server) Device(ctx context.Context, serial string) (Device, error) {
	list, err := s.list(ctx)
	if err != nil {
		return Device{}, err
	}
	if serial, err = pick(list, serial); err != nil {
		return Device{}, err
	}
	features, err := s.query(ctx, "host-serial:"+serial+":features")
	if err == nil && !slices.Contains(strings.Split(features, ","), "shell_v2") {
		err = fmt.Errorf("the device %s lacks adb's shell_v2, which came with Android 7; use a newer device", serial)
	}
	return Device{s, serial}, err
}

// advice is what to do about a device, by the first word of its state.
var advice = map[string]string{
	"unauthorized": "unlock it and allow USB debugging in the dialog",
	"authorizing":  "try again in a moment",
	"connecting":   "try again in a moment",
	"offline":      "plug it in again, or run: adb reconnect offline",
	"no":           "give your user access to it with a udev rule, as in: sudo apt install android-sdk-platform-tools-common",
}

func pick(list, serial string) (string, error) {
	var usable, lines []string
	for line := range strings.Lines(list) {
		name, state, _ := strings.Cut(strings.TrimSpace(line), "\t")
		word, _, _ := strings.Cut(state, " ")
		switch next, known := advice[word]; {
		case state == "device":
			usable, state = append(usable, name), "ready"
		case known:
			state += ": " + next
		default:
			state += ": start Android on it"
		}
		if name == serial && state != "ready" {
			return "", fmt.Errorf("the device %s is %s", name, state)
		}
		lines = append(lines, fmt.Sprintf("  %s  %s", name, state))
	}
	listing := strings.Join(lines, "\n")
	switch {
	case len(lines) == 0:
		return "", errors.New("adb sees no device; plug one in with USB debugging on, or start an emulator")
	case slices.Contains(usable, serial):
		return serial, nil
	case serial != "":
		return "", fmt.Errorf("adb sees no device %s, only:\n%s", serial, listing)
	case len(usable) == 0:
		return "", fmt.Errorf("no device is ready:\n%s", listing)
	case len(usable) > 1:
		return "", fmt.Errorf("several devices are ready; name one with --serial or ANDROID_SERIAL:\n%s", listing)
	}
	return usable[0], nil
}

// Dial opens one of the device's services. The connection ends with ctx.
func (d Device) Dial(ctx context.Context, service string) (net.Conn, error) {
	return d.server.request(ctx, "host:transport:"+d.Serial, service)
}
