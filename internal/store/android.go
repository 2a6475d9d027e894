package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/toolchains"
)

// NDK pins the value of --ndk, which may be empty. The file is nil if it means a release that must be downloaded.
func NDK(value string) (*toolchains.File, Supplier, error) {
	location := ndk.Locate(value)
	if location == "" {
		return nil, nil, nil
	}
	supply := ndk.Packer(location)
	hash := sha256.New()
	if err := supply(hash); err != nil {
		return nil, nil, err
	}
	return &toolchains.File{Name: "lldb-servers.zip", SHA256: fmt.Sprintf("%x", hash.Sum(nil))}, supply, nil
}

// checkLicence refuses to download an NDK unasked. One that is in the cache was accepted before.
func (s Store) checkLicence(spec toolchains.Spec, accepted bool) error {
	if spec.Product != toolchains.Server || spec.Archive.URL == "" || accepted || s.downloads().Has(spec.Archive.SHA256) {
		return nil
	}
	return fmt.Errorf("%s (%s) is under the Android SDK License Agreement, %s; to accept it and download, add --accept-license\n"+
		"To use an NDK that you have, set ANDROID_NDK_HOME or give it with --ndk", spec.Archive.Name, Size(spec.Archive.Size), toolchains.NDKLicence)
}

// DeviceTools returns the images for a session on a device. lldb is the value of --toolchain and server that of --ndk; both may be empty.
func (s Store) DeviceTools(ctx context.Context, lldb, server string) (debugger, servers images.Image, err error) {
	info, err := s.Engine.Info()
	if err != nil {
		return debugger, servers, err
	}
	list, err := s.Engine.Images(ctx)
	if err != nil {
		return debugger, servers, err
	}
	list = slices.DeleteFunc(list, func(image images.Image) bool { return image.Manifest.Arch != info.Arch })
	if servers, err = s.chooseServers(ctx, only(images.Server, list), server, info.Arch); err != nil {
		return debugger, servers, err
	}
	if lldb == "" {
		major := servers.Manifest.Major()
		paired := toolchains.PairedLLDB(major)
		list = slices.DeleteFunc(only(images.LLDB, list), func(image images.Image) bool { return image.Manifest.Major() < min(major, paired) })
		list = prefer(list, func(image images.Image) bool { return image.Manifest.Major() == paired })
		if list = prefer(list, func(image images.Image) bool { return image.Manifest.Features["lzma"] }); len(list) > 0 {
			return list[0], servers, nil
		}
		lldb = "lldb-" + strconv.Itoa(paired) + "-packaged"
	}
	if debugger, err = s.Choose(ctx, lldb, nil); err == nil && debugger.Manifest.Product != images.LLDB {
		err = fmt.Errorf("%s is not an LLDB; drop --toolchain, or name one such as lldb-%d-packaged", lldb, toolchains.DefaultLLDB)
	}
	return debugger, servers, err
}

// chooseServers prefers an NDK on disk, since that is the one that compiles the user's code.
func (s Store) chooseServers(ctx context.Context, built []images.Image, value, arch string) (images.Image, error) {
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
	archive, supplier, err := NDK(location)
	if err != nil {
		return images.Image{}, err
	}
	spec, err := toolchains.Resolve(toolchains.Request{Product: toolchains.Server, Arch: arch, Archive: archive})
	if err != nil {
		return images.Image{}, err
	}
	image, err := s.Build(ctx, spec, BuildOptions{Archive: supplier})
	return image.Image, err
}
