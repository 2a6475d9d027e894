package project

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

const deviceFile = `env = ["FOR_PASSES=1"]
[device]
build = "make"
program = ["./demo", "a b"]
cwd = "/data/demo"
env = ["LD_LIBRARY_PATH=.", "A=file"]
stdin = "input"
push = ["build/.:/data/demo/"]
source-map = ["/ci/job/=."]
break = ["main.c:3 if n"]
serial = "listed"
`

func TestDeviceRequest(t *testing.T) {
	top := tree(t, map[string]string{"p/tcb.toml": deviceFile, "p/src/": ""})
	p := load(t, top+"/p/src")
	process := func(r DeviceRequest) any { return []any{r.Target, r.Env, r.Stdin} }
	files := func(r DeviceRequest) any { return []any{r.Pushes, r.SourceMap, r.Symbols} }
	rest := func(r DeviceRequest) any { return []any{r.Build, r.Serial, r.Breaks, r.Session.Env} }
	for _, c := range []struct {
		flags DeviceFlags
		part  func(DeviceRequest) any
		want  string
	}{
		{DeviceFlags{}, process, "[{0   false [./demo a b] /data/demo} [LD_LIBRARY_PATH=. A=file] p/input]"},
		{
			DeviceFlags{Target: Target{Program: []string{"other"}}, Stdin: "mine", SessionFlags: SessionFlags{Env: []string{"A=flag"}}},
			process, "[{0   false [other] /data/demo} [LD_LIBRARY_PATH=. A=flag] p/src/mine]",
		},
		{DeviceFlags{Target: Target{PID: 7}, Given: []string{"pid"}}, process, "[{7   false [] } [] ]"},
		{DeviceFlags{}, files, "[[{build/. p/build /data/demo/}] [{/ci/job p}] [p]]"},
		{
			DeviceFlags{Pushes: []string{"a:b:/c"}, SourceMaps: []string{"/x=.."}, Symbols: []string{"out"}},
			files, "[[{a:b p/src/a:b /c}] [{/x p}] [p/src/out p]]",
		},
		{DeviceFlags{}, rest, "[ listed [{main.c:3 if n  main.c 3 n}] []]"},
		{DeviceFlags{Build: true, Serial: "flag", Breaks: []string{"f"}}, rest, "[make flag [{f f  0 }] []]"},
	} {
		r, err := p.Device(c.flags, display(io.Discard))
		if got := short(top, fmt.Sprint(c.part(r))); err != nil || got != c.want {
			t.Errorf("got  %s, %v\nwant %s", got, err, c.want)
		}
	}
}

func TestDeviceUsageErrors(t *testing.T) {
	for _, c := range []struct {
		table string
		flags DeviceFlags
		want  string
	}{
		{"name = 'a'\npackage = 'b'", DeviceFlags{}, "not both"},
		{"", DeviceFlags{InEditor: true}, "there is nothing to debug"},
		{"name = 'a'", DeviceFlags{Given: []string{"env"}}, "apply to a program that tcb launches"},
		{"program = ['a']", DeviceFlags{Given: []string{"name"}}, "--name takes"},
		{"program = ['a']\nenv = ['TOKEN']", DeviceFlags{}, "--env TOKEN"},
		{"program = ['a']", DeviceFlags{CommandFile: "f", SessionFlags: SessionFlags{Mount: []string{"."}}}, "cannot be used with --for-lldb"},
		{"package = 'a b'", DeviceFlags{}, "--package takes"},
		{"source-map = ['/ci']", DeviceFlags{}, "--source-map takes FROM=TO"},
		{"", DeviceFlags{Breaks: []string{"main.c:0"}}, "--break takes"},
	} {
		_, err := load(t, tree(t, map[string]string{"tcb.toml": "[device]\n" + c.table})).Device(c.flags, display(io.Discard))
		if !errors.As(err, &UsageError{}) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.table, err, c.want)
		}
	}
}
