package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// addresses lists where tcb would ask for a file on a host without apt. It contacts nothing.
func addresses(t *testing.T, file toolchains.File, env ...string) []string {
	for _, pair := range append([]string{"PATH=", "TCB_PUBLIC_HOSTS=", "TCB_DEBIAN_SNAPSHOT=", "TCB_DEBIAN_MIRROR=", "TCB_LLVM_MIRROR="}, env...) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	req := request(file, mirrorsOfHost(t.Context()))
	if req.LastResort != "" {
		return append(req.URLs, req.LastResort)
	}
	return req.URLs
}

func resolve(t *testing.T, req toolchains.Request) toolchains.Spec {
	req.Arch = "amd64"
	spec, err := toolchains.Resolve(req)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestEitherVariableTurnsEveryDefaultHostOff(t *testing.T) {
	files := resolve(t, toolchains.Request{Product: toolchains.Server}).Files()
	for _, release := range toolchains.Releases {
		files = append(files, release.Source())
	}
	for _, file := range files {
		if len(addresses(t, file)) == 0 {
			t.Errorf("%s has no default address", file.Name)
		}
		for _, off := range []string{"TCB_PUBLIC_HOSTS=off", "TCB_PUBLIC_HOSTS=0", "TCB_DEBIAN_SNAPSHOT=none:"} {
			if got := addresses(t, file, off); len(got) > 0 || download.PublicHosts() {
				t.Errorf("with %s: %v", off, got)
			}
		}
	}
}

func TestTheUsersHostsStayOn(t *testing.T) {
	env := []string{"TCB_PUBLIC_HOSTS=off", "TCB_DEBIAN_MIRROR=http://a.invalid/debian/", "TCB_DEBIAN_SNAPSHOT=http://b.invalid/", "TCB_LLVM_MIRROR=http://c.invalid/"}
	ten, _ := toolchains.Find(10)
	update := toolchains.File{Name: "x.deb", Suite: toolchains.BaseSuite + "-security", Dir: "pool/updates/main/x"}
	for file, want := range map[toolchains.File][]string{
		ten.Source():                {"http://c.invalid/llvmorg-10.0.1/llvm-project-10", "http://c.invalid/llvm-project-10"},
		update:                      {"http://a.invalid/debian-security/pool/updates/main/x/x.deb", "http://a.invalid/debian/pool/main/x/x.deb", "http://b.invalid/debian-security/20"},
		{URL: "http://d.invalid/x"}: {"http://d.invalid/x"},
	} {
		if got := addresses(t, file, env...); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestTheAdviceForASourceGivesTheSameImage(t *testing.T) {
	for _, release := range toolchains.Releases {
		source := release.Source()
		_, flags, _ := strings.Cut(advice(source), "the same image: ")
		var version, name string
		if _, err := fmt.Sscanf(flags, "--version %s --source %s", &version, &name); err != nil {
			t.Fatalf("%s: %v", advice(source), err)
		}
		advised := resolve(t, toolchains.Request{Kind: toolchains.Debug, Version: version, Archive: &toolchains.File{Name: name, SHA256: source.SHA256}})
		if llb.Key(advised) != llb.Key(resolve(t, toolchains.Request{Kind: toolchains.Debug, Version: fmt.Sprint(release.Major)})) {
			t.Errorf("%s gives another key", flags)
		}
	}
}
