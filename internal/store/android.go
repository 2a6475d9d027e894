package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/internal/source"
	"github.com/tcb-dev/tcb/toolchains"
)

// checkLicence refuses to download an NDK until its licence is accepted. For an NDK in the download cache, that has happened before.
func (s Store) checkLicence(spec toolchains.Spec, accepted bool) error {
	if spec.Product != toolchains.Server || spec.Archive.URL == "" || accepted || s.downloads().Has(spec.Archive.SHA256) {
		return nil
	}
	return fmt.Errorf("%s (%s) is under the Android SDK License Agreement, %s; to accept it and download, add --accept-license\n"+
		"To use an NDK that you have, set ANDROID_NDK_HOME or give it with --ndk", spec.Archive.Name, Size(spec.Archive.Size), toolchains.NDKLicence)
}

// native lists the images of a product that the engine can run without emulation.
func (s Store) native(ctx context.Context, product string) ([]images.Image, string, error) {
	arch, err := s.Arch()
	if err != nil {
		return nil, "", err
	}
	list, err := s.List(ctx, product)
	return slices.DeleteFunc(list, func(image images.Image) bool { return image.Manifest.Arch != arch }), arch, err
}

// LLDB returns the LLDB that --toolchain names. If name is empty, it returns an LLDB that works with the given servers.
func (s Store) LLDB(ctx context.Context, name string, servers images.Image) (images.Image, error) {
	if name == "" {
		list, _, err := s.native(ctx, images.LLDB)
		if err != nil {
			return images.Image{}, err
		}
		major := servers.Manifest.Major()
		paired := toolchains.PairedLLDB(major)
		list = slices.DeleteFunc(list, func(image images.Image) bool { return image.Manifest.Major() < min(major, paired) })
		list = prefer(list, func(image images.Image) bool { return image.Manifest.Major() == paired })
		if list = prefer(list, func(image images.Image) bool { return image.Manifest.Features["lzma"] }); len(list) > 0 {
			return list[0], nil
		}
		name = "lldb-" + strconv.Itoa(paired) + "-packaged"
	}
	image, err := s.Choose(ctx, name, nil)
	if err == nil && image.Manifest.Product != images.LLDB {
		err = fmt.Errorf("%s is not an LLDB; drop --toolchain, or name one such as lldb-%d-packaged", name, toolchains.DefaultLLDB)
	}
	return image, err
}

// Servers returns the image for a value of --ndk, which may be empty. It prefers an NDK on disk, since that is the one that compiles the user's code.
func (s Store) Servers(ctx context.Context, value string) (images.Image, error) {
	built, arch, err := s.native(ctx, images.Server)
	if err != nil {
		return images.Image{}, err
	}
	fits := func(image images.Image) bool {
		return value == "" || strings.EqualFold(value, images.NDKName(image.Manifest.NDK))
	}
	location := ndk.Locate(value)
	if location != "" {
		installed, err := ndk.Open(location)
		if err != nil {
			return images.Image{}, err
		}
		defer installed.Close()
		fits = func(image images.Image) bool { return installed.Matches(image.Manifest.Facts) }
	}
	if i := slices.IndexFunc(built, fits); i >= 0 {
		return built[i], nil
	}
	if location == "" {
		command := "tcb build lldb-server --accept-license"
		if value != "" {
			command += " --ndk " + value
		}
		return images.Image{}, errors.New("there is no such lldb-server yet; set ANDROID_NDK_HOME to an NDK that you have, or download one with: " + command)
	}
	archive, supplier, err := source.NDK(location)
	if err != nil {
		return images.Image{}, err
	}
	spec, err := toolchains.Resolve(toolchains.Request{Product: toolchains.Server, Arch: arch, Archive: archive})
	if err != nil {
		return images.Image{}, err
	}
	image, err := s.obtain(ctx, spec, BuildOptions{Archive: supplier})
	return image.Image, err
}
