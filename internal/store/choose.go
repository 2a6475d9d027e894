package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/toolchains"
)

var (
	shortForm = regexp.MustCompile(`^(llvm|lldb)-(\d+)(?:-(debug|packaged|prefix))?$`)
	ownTag    = regexp.MustCompile(`^tcb-(llvm|lldb):[\w-]+-[0-9a-f]{12}$`)
	keyPrefix = regexp.MustCompile(`^[0-9a-f]{4,64}$`)
)

// Find returns the images that match a tag, key prefix or short name, newest first. It is an error if there is none.
func (s Store) Find(ctx context.Context, name string) ([]images.Image, error) {
	return s.find(ctx, name, func(list []images.Image) []images.Image { return list })
}

// find is Find among the images that filter keeps. An exact tag or ID is the user's own choice, and is not filtered.
func (s Store) find(ctx context.Context, name string, filter func([]images.Image) []images.Image) ([]images.Image, error) {
	folded := strings.ToLower(name)
	if !shortForm.MatchString(folded) && !strings.HasPrefix(folded, images.Server+"-") && !keyPrefix.MatchString(folded) {
		image, err := s.Engine.Image(ctx, name)
		if err == nil {
			return []images.Image{image}, nil
		} else if !errors.Is(err, engine.ErrNoImage) {
			return nil, err
		} else if !ownTag.MatchString(name) {
			return nil, fmt.Errorf("%s: %w; see: tcb ls", name, err)
		}
	}
	list, err := s.Images(ctx)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(filter(list), func(image images.Image) bool {
		return image.Manifest.ShortName() != folded && !strings.HasPrefix(image.Key, folded) && plainTag(image.Tag) != name
	})
	if len(list) == 0 {
		return nil, fmt.Errorf("%s: %w; see: tcb ls", name, engine.ErrNoImage)
	}
	return list, nil
}

// Choose returns the toolchain for a session. An empty name means any LLVM.
// Among several images with one short name, it takes the newest that has the tools.
func (s Store) Choose(ctx context.Context, name string, tools []string) (images.Image, error) {
	var list []images.Image
	var err error
	if name == "" {
		list, err = s.List(ctx, images.LLVM)
	} else {
		list, err = s.find(ctx, name, s.usable)
	}
	form := shortForm.FindStringSubmatch(strings.ToLower(name))
	switch {
	case errors.Is(err, engine.ErrNoImage) && form != nil:
		return s.provide(ctx, name, toolchains.Product(form[1]), form[2], form[3])
	case errors.Is(err, engine.ErrNoImage) && ownTag.MatchString(name):
		if built, pullErr := s.pull(ctx, plainTag(name), ""); pullErr == nil {
			return built.Image, nil
		}
		return images.Image{}, err
	case err != nil:
		return images.Image{}, err
	case len(list) == 0:
		return images.Image{}, errors.New("there is no toolchain yet; build one with: tcb build llvm --version 10 --debug\nor, in a minute but with no symbols in opt: tcb build llvm --version 14 --packaged")
	case list[0].Manifest.Product == images.Server:
		return images.Image{}, fmt.Errorf("%s holds only programs for a device; tcb shell --attach-device finds it by itself, or with --ndk", name)
	case len(list) == 1:
		return list[0], nil
	case form == nil && (name != "" || slices.ContainsFunc(list, func(i images.Image) bool { return i.Manifest.ShortName() != list[0].Manifest.ShortName() })):
		return images.Image{}, fmt.Errorf("several toolchains fit; name one with --toolchain or TCB_TOOLCHAIN:\n%s", Listing(list))
	}
	info, err := s.Engine.Info()
	if err != nil {
		return images.Image{}, err
	}
	list = prefer(list, func(image images.Image) bool { return image.Manifest.Arch == info.Arch })
	for _, tool := range tools {
		list = prefer(list, func(image images.Image) bool { return image.Manifest.Has(tool) })
	}
	s.Display.Note("using %s, the newest %s that fits", list[0].Tag, list[0].Manifest.ShortName())
	return list[0], nil
}

// AnyDebugger returns an image that has an lldb, and builds one if there is none.
func (s Store) AnyDebugger(ctx context.Context) (images.Image, error) {
	for _, product := range []string{images.LLDB, images.LLVM} {
		list, err := s.List(ctx, product)
		if err != nil {
			return images.Image{}, err
		}
		if len(list) > 0 {
			return list[0], nil
		}
	}
	return s.Choose(ctx, fmt.Sprintf("lldb-%d-packaged", toolchains.DefaultLLDB), nil)
}

// prefer keeps the good images, or all of them if none is good.
func prefer(list []images.Image, good func(images.Image) bool) []images.Image {
	if !slices.ContainsFunc(list, good) {
		return list
	}
	return slices.DeleteFunc(list, func(image images.Image) bool { return !good(image) })
}

// provide pulls a missing toolchain or builds a packaged one. Otherwise its error says how to build it.
func (s Store) provide(ctx context.Context, name string, product toolchains.Product, version, kind string) (images.Image, error) {
	switch {
	case product == toolchains.LLDB && kind != "" && kind != string(toolchains.Packaged):
		return images.Image{}, fmt.Errorf("there is no %s; an LLDB is lldb-%s or lldb-%[2]s-packaged", name, version)
	case kind == string(toolchains.Prefix):
		return images.Image{}, fmt.Errorf("there is no %s; pack an installed LLVM with: tcb build llvm --prefix DIR", name)
	}
	info, err := s.Engine.Info()
	if err != nil {
		return images.Image{}, err
	}
	request, flag := toolchains.Request{Product: product, Kind: toolchains.Kind(kind), Version: version, Arch: info.Arch}, " --"+kind
	if kind == "" {
		request.Kind, flag = toolchains.Optimised, ""
	}
	spec, err := toolchains.Resolve(request)
	if err != nil {
		return images.Image{}, err
	}
	return s.Provide(ctx, spec, BuildOptions{}, fmt.Sprintf("tcb build %s --version %s%s", product, version, flag))
}

// Provide returns a spec's image for a session. It never compiles LLVM; its error then names command, which does.
func (s Store) Provide(ctx context.Context, spec toolchains.Spec, opts BuildOptions, command string) (images.Image, error) {
	name := images.ShortName(string(spec.Product), spec.Major, string(spec.Kind))
	opts.onMiss = func() error {
		if spec.Kind.FromSource() {
			return fmt.Errorf("there is no %s yet; it takes about %v of CPU time and %s of disk to build with: %s",
				name, spec.Needs().CPU.Round(time.Minute), Size(spec.Needs().Disk), command)
		}
		s.Display.Note("building %s first", name)
		return nil
	}
	built, err := s.obtain(ctx, spec, opts)
	return built.Image, err
}

// Listing formats images for a message, one on each line.
func Listing(list []images.Image) string {
	var lines []string
	for _, image := range list {
		lines = append(lines, fmt.Sprintf("  %-18s %s", image.Manifest.ShortName(), image.Tag))
	}
	return strings.Join(lines, "\n")
}

// Native refuses an image that the engine could only emulate, since ptrace does not work then.
func (s Store) Native(image images.Image) error {
	info, err := s.Engine.Info()
	if err == nil && info.Arch != image.Manifest.Arch {
		return fmt.Errorf("%s is for %s and the engine is %s; no debugger works under emulation, so build the toolchain again without --platform",
			image.Tag, image.Manifest.Arch, info.Arch)
	}
	return err
}
