package store

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/source"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// Comparison is the result of comparing an image with a new build of it.
type Comparison struct {
	Files int
	// Differences has a line to print for each difference.
	Differences []string
	// SameLayers is false even if only dates or tar headers differ.
	SameLayers bool
}

// Verify builds an image again with no cached step, and compares the two. from says where its archive is, if tcb cannot know.
func (s Store) Verify(ctx context.Context, image images.Image, from string, jobs int) (Comparison, error) {
	spec, err := specOf(image.Manifest)
	if err != nil {
		return Comparison{}, err
	}
	opts := BuildOptions{Jobs: jobs, NoCache: true, fresh: true}
	if opts.Archive, err = s.findArchive(ctx, &spec, from); err != nil {
		return Comparison{}, err
	}
	again, err := s.buildAs(ctx, spec, images.Tag(string(spec.Product), 0, "verify", image.Key), opts)
	if err != nil {
		return Comparison{}, err
	}
	defer func() { _ = s.Engine.Remove(context.WithoutCancel(ctx), again.Tag) }()
	defer s.Display.Start("compare the files").Drop()
	had, err := s.contents(ctx, image)
	if err != nil {
		return Comparison{}, err
	}
	got, err := s.contents(ctx, again.Image)
	return compare(had, got), err
}

// specOf finds the spec that has a manifest's key.
func specOf(m images.Manifest) (toolchains.Spec, error) {
	if len(m.Sources) == 0 {
		return toolchains.Spec{}, errors.New("the image's manifest lists no sources, so tcb did not build it")
	}
	added, err := aptOf(m)
	if err != nil {
		return toolchains.Spec{}, fmt.Errorf("the image's manifest is damaged: %w", err)
	}
	request := toolchains.Request{Product: toolchains.Product(m.Product), Kind: toolchains.Kind(m.Kind), Arch: m.Arch, Apt: added}
	if n := len(m.Sources); request.Kind != toolchains.Packaged {
		request.Archive = &toolchains.File{Name: m.Sources[n-1].Name, SHA256: m.Sources[n-1].SHA256, HasClang: request.Kind == toolchains.Prefix && m.Has("clang")}
		if release, ok := toolchains.Find(m.Major()); ok && release.Source().SHA256 == request.Archive.SHA256 {
			request.Archive = new(release.Source())
		}
	}
	// The manifest does not say whether the version and clang were asked for, or the version was read from the files.
	for _, known := range []struct{ version, declared bool }{{true, false}, {false, false}, {false, true}} {
		request.Version = ""
		if known.version {
			request.Version = strconv.Itoa(m.Major())
		}
		if known.declared && request.Archive != nil {
			request.Archive.Major = m.Major()
		}
		for _, request.With = range [][]string{nil, {"clang"}} {
			spec, err := toolchains.Resolve(request)
			if spec.CMake = m.CMake; err == nil && llb.Key(spec) == m.Key {
				return spec, nil
			}
		}
	}
	return toolchains.Spec{}, errors.New("this tcb gives the image's sources and options another key, so it cannot make the same image; verify with the tcb that built it")
}

// findArchive returns the supplier of an archive that cannot be downloaded.
func (s Store) findArchive(ctx context.Context, spec *toolchains.Spec, from string) (supplier source.Supplier, err error) {
	wanted := spec.Archive
	if wanted == nil || wanted.Suite+wanted.URL != "" && from == "" || s.downloads().Has(wanted.SHA256) {
		return nil, nil
	}
	if from == "" {
		return nil, fmt.Errorf("the image was built from %s, which is not in the download cache; give that tarball, checkout, prefix or NDK with --source", wanted.Name)
	}
	var found *toolchains.File
	switch info, statErr := os.Stat(from); {
	case spec.Kind == toolchains.Prefix:
		found, supplier, err = source.Prefix(from)
	case spec.Product == toolchains.Server:
		found, supplier, err = source.NDK(from)
	case statErr == nil && info.IsDir():
		found, supplier, err = source.Checkout(ctx, from, spec.Projects())
	default:
		found, supplier, err = source.Tarball(from, wanted.SHA256)
	}
	if err == nil && (found == nil || found.SHA256 != wanted.SHA256) {
		err = fmt.Errorf("%s does not hold what the image was built from", from)
	}
	spec.Archive = found
	return supplier, err
}

// contents is read from the image's files and settings, since its manifest could be false.
type contents struct {
	manifest images.Manifest
	settings string
	layers   []string
	files    map[string]fileState
}

type fileState struct{ attributes, content string }

func (s Store) contents(ctx context.Context, image images.Image) (c contents, err error) {
	c = contents{manifest: image.Manifest, files: map[string]fileState{}}
	// The name under which an archive was given is not in the key.
	if c.manifest.Sources = slices.Clone(c.manifest.Sources); len(c.manifest.Sources) > 0 && c.manifest.Kind != string(toolchains.Packaged) {
		c.manifest.Sources[len(c.manifest.Sources)-1].Name = ""
	}
	if c.layers, c.settings, err = s.Engine.Inside(ctx, image.ID); err != nil {
		return c, err
	}
	return c, s.Engine.ReadFiles(ctx, image.ID, func(from io.Reader) error {
		for files := tar.NewReader(from); ; {
			h, err := files.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			hash := sha256.New()
			if _, err := io.Copy(hash, files); err != nil {
				return err
			}
			state := fileState{fmt.Sprint(h.FileInfo().Mode(), h.Uid, h.Gid, h.PAXRecords["SCHILY.xattr.security.capability"]), h.Linkname + string(hash.Sum(nil))}
			if h.Typeflag == tar.TypeLink {
				state = c.files[path.Join("/", h.Linkname)]
			}
			c.files[path.Join("/", h.Name)] = state
		}
	})
}

func compare(had, got contents) Comparison {
	c := Comparison{Files: len(got.files), SameLayers: slices.Equal(had.layers, got.layers)}
	all := slices.Concat(slices.Collect(maps.Keys(had.files)), slices.Collect(maps.Keys(got.files)))
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		var how string
		switch old, built := had.files[name], got.files[name]; {
		case old == built:
			continue
		case built == fileState{}:
			how = "only in the image"
		case old == fileState{}:
			how = "only in the new build"
		case old.content != built.content:
			how = "other content"
		default:
			how = "other mode or owner"
		}
		c.Differences = append(c.Differences, fmt.Sprintf("%q: %s", name, how))
	}
	// An earlier tcb did not record packages' versions.
	if !slices.ContainsFunc(had.manifest.Sources, func(source images.Source) bool { return source.Version+source.Distro != "" }) {
		for i := range got.manifest.Sources {
			got.manifest.Sources[i].Version, got.manifest.Sources[i].Distro = "", ""
		}
	}
	if !reflect.DeepEqual(had.manifest, got.manifest) {
		c.Differences = append(c.Differences, "the manifest differs")
	}
	if had.settings != got.settings {
		c.Differences = append(c.Differences, fmt.Sprintf("the image's settings are %s, and not %s", had.settings, got.settings))
	}
	return c
}
