package store

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/apt"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// PinPackages returns the pins for the names of --apt from a lock file, to which it adds them if they are missing. It needs no engine.
func PinPackages(ctx context.Context, display *ui.Display, lock string, names []string) (toolchains.Apt, error) {
	defer display.Wait("pin Debian's packages")()
	pins, resolved, err := apt.Pin(ctx, lock, names, func() (apt.Archive, error) {
		work, err := workdir.Find()
		if err != nil {
			return apt.Archive{}, err
		}
		return Store{Work: work, Display: display}.debianArchive(ctx)
	})
	if resolved {
		display.Note("pinned %s in %s; keep that file in version control", strings.Join(names, ", "), lock)
	}
	return pins, err
}

func (s Store) debianArchive(ctx context.Context) (apt.Archive, error) {
	mirrors := mirrorsOfHost(ctx)
	archive := apt.Archive{Roots: mirrors.ByArchive["debian"]}
	if mirrors.Snapshot != "" {
		archive.Roots = append(archive.Roots, mirrors.Snapshot+"/debian/"+toolchains.BaseSnapshot())
	}
	archive.Fetch = func(ctx context.Context, file toolchains.File) (string, error) {
		return s.downloads().Path(file.SHA256), s.fetcher(nil).Fetch(ctx, request(file, mirrors))
	}
	keyring := toolchains.KeyringPackage()
	err := s.fetch(ctx, []toolchains.File{keyring}, nil)
	if err == nil {
		archive.Keyring, err = apt.ReadKeyring(s.downloads().Path(keyring.SHA256))
	}
	return archive, err
}

// plainImage finds the spec's toolchain without its added packages in the engine.
func (s Store) plainImage(ctx context.Context, spec toolchains.Spec, opts BuildOptions) (images.Image, bool) {
	if len(spec.AptNames) == 0 || s.Standalone != nil || opts.NoCache {
		return images.Image{}, false
	}
	spec.Apt, spec.AptNames = toolchains.Layer{}, nil
	image, err := s.Engine.Image(ctx, Tag(spec))
	return image, err == nil && image.Key == llb.Key(spec)
}

// addPackages makes the spec's image as one more layer on its plain image, which compiles nothing.
func (s Store) addPackages(ctx context.Context, spec toolchains.Spec, plain images.Image, output engine.Output) error {
	key := llb.Key(spec)
	if spec.Open {
		spec = spec.Borrowing(plain.Manifest.Major())
	}
	if err := s.fetch(ctx, spec.Apt.Packages, nil); err != nil {
		return err
	}
	defer s.releaseBase(ctx)()
	job, _, err := s.job(ctx, spec, llb.Image(spec, llb.Options{Plain: plain.Tag}))
	if err != nil {
		return err
	}
	return s.builder().Export(ctx, job, output, func(facts images.Facts) (images.Manifest, error) {
		manifest, err := describe(spec, key, facts)
		if err != nil {
			return manifest, err
		}
		// The plain image's packages need not be in the download cache, so their versions come from its manifest.
		for i, source := range manifest.Sources {
			if j := slices.IndexFunc(plain.Manifest.Sources, func(had images.Source) bool { return had.SHA256 == source.SHA256 }); j >= 0 {
				manifest.Sources[i].Version, manifest.Sources[i].Distro = plain.Manifest.Sources[j].Version, plain.Manifest.Sources[j].Distro
			}
		}
		return manifest, s.addPackageVersions(manifest.Sources, spec.Apt.Packages)
	})
}

// baseRecord matches the builder's records of an image that a step starts from, and of the step that adds packages.
var baseRecord = regexp.MustCompile(`^(from local|pulled from) |from exec sh /tcb/scripts/add\.sh`)

// releaseBase returns a function that prunes the records of this kind that have appeared since. They would keep the plain image's layers
// on disk after its removal, and later nothing would tell them from another tool's.
func (s Store) releaseBase(ctx context.Context) func() {
	before, err := s.Engine.BuildRecords(ctx, baseRecord)
	return func() {
		if err != nil {
			return
		}
		after, _ := s.Engine.BuildRecords(ctx, baseRecord)
		maps.DeleteFunc(after, func(id string, _ engine.BuildRecord) bool {
			_, old := before[id]
			return old
		})
		_ = s.pruneRecords(ctx, slices.Collect(maps.Keys(after)), func(string) {})
	}
}

// aptOf recovers the pins of --apt from a manifest.
func aptOf(m images.Manifest) (toolchains.Apt, error) {
	var files []toolchains.File
	for _, source := range m.Sources {
		if source.Dir != "" {
			files = append(files, toolchains.File{Name: source.Name, SHA256: source.SHA256, Suite: toolchains.BaseSuite, Dir: source.Dir, Snapshot: source.Snapshot})
		}
	}
	return toolchains.Apt{Names: m.Apt, Packages: map[string][]toolchains.File{m.Arch: files}}, apt.Check(files)
}
