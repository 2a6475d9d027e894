// Command pins writes the lock of Debian packages and source tarballs to stdout.
// apt resolves them, from signed indexes. It needs a Debian host.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/toolchains"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal("pins: ", err)
	}
}

func run(ctx context.Context) error {
	mirrors := download.DebianMirrors(ctx)
	if len(mirrors["debian"]) == 0 || len(mirrors["debian-security"]) == 0 {
		return errors.New("apt names no Debian mirror; set TCB_DEBIAN_MIRROR")
	}
	dir, err := os.MkdirTemp("", "tcb-pins")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	lock := toolchains.Lock{
		Suites:   map[string]toolchains.Suite{},
		Sources:  map[int]toolchains.File{},
		Packages: map[string]map[string][]toolchains.File{},
	}
	for _, arch := range slices.Sorted(maps.Keys(toolchains.Architectures)) {
		base, err := newApt(ctx, dir, mirrors, "deb", arch, toolchains.BaseSuite, toolchains.BaseSuite+"-security")
		if err != nil {
			return err
		}
		old, err := newApt(ctx, dir, mirrors, "deb", arch, toolchains.BaseSuite, toolchains.BaseSuite+"-security", toolchains.OldSuite)
		if err != nil {
			return err
		}
		maps.Copy(lock.Suites, old.suites)
		if lock.Packages[arch], err = resolveSets(ctx, base, old); err != nil {
			return err
		}
	}
	for _, release := range toolchains.Releases {
		if release.Suite == "" {
			continue
		}
		apt, err := newApt(ctx, dir, mirrors, "deb-src", "amd64", release.Suite)
		if err != nil {
			return err
		}
		maps.Copy(lock.Suites, apt.suites)
		if lock.Sources[release.Major], err = apt.source(release); err != nil {
			return err
		}
	}
	return write(lock)
}

// resolveSets gives each set the packages that it needs and the sets below it lack. old also has the old suite.
func resolveSets(ctx context.Context, base, old *apt) (map[string][]toolchains.File, error) {
	wants, without := map[string][]string{}, map[string][]string{}
	installed, added := map[string][]toolchains.File{}, map[string][]toolchains.File{}
	for _, set := range toolchains.PackageSets() {
		apt := base
		if set.Old {
			apt = old
		}
		wants[set.Name] = slices.Concat(wants[set.On], set.Wants)
		without[set.Name] = slices.DeleteFunc(slices.Concat(without[set.On], set.Without), func(name string) bool { return slices.Contains(set.Wants, name) })
		if err := apt.pretend(ctx, without[set.Name]); err != nil {
			return nil, err
		}
		files, err := apt.files(ctx, append([]string{"install", "--no-install-recommends"}, wants[set.Name]...)...)
		if err != nil {
			return nil, err
		}
		added[set.Name] = slices.DeleteFunc(files, func(f toolchains.File) bool {
			// apt may offer to reinstall a package that it was told it has.
			return slices.Contains(installed[set.On], f) || slices.Contains(without[set.Name], f.Package())
		})
		installed[set.Name] = slices.Concat(installed[set.On], added[set.Name])
	}
	return added, nil
}

// write prints the lock with one file a line, so that its diffs can be read.
func write(lock toolchains.Lock) error {
	text, err := json.MarshalIndent(lock, "", " ")
	if err != nil {
		return err
	}
	text = regexp.MustCompile(`\{[^{}\[]*\}`).ReplaceAllFunc(text, func(object []byte) []byte {
		return bytes.Join(bytes.Fields(object), nil)
	})
	_, err = fmt.Printf("%s\n", text)
	return err
}
