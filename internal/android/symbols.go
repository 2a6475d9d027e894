package android

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tcb-dev/tcb/internal/buildid"
)

// A project may hold stubs or other builds of the system's libraries, and a mismatch with those is not an error.
var systemPath = regexp.MustCompile(`^/(system|system_ext|vendor|product|odm|apex|usr|lib|lib64|bin)/`)

func isSystem(path string) bool { return systemPath.MatchString(path) }

// findSymbols returns the local files that match the target's files. It fails if a local file has the same name but is another build.
func (d *debugging) findSymbols(ctx context.Context, t target, p *fileIndex) ([]binaryFile, error) {
	identities := make([]buildid.Identity, len(t.files))
	var group errgroup.Group
	group.SetLimit(8)
	for i, file := range t.files {
		named := slices.ContainsFunc(p.binaries, func(b binaryFile) bool { return b.name == path.Base(file) })
		if len(p.binaries) > 0 && (named || !isSystem(file)) {
			group.Go(func() error {
				// Errors are ignored: the file may be an APK, or a glob that matched nothing.
				identities[i], _ = t.as.identify(ctx, file)
				return nil
			})
		}
	}
	_ = group.Wait()

	var found []binaryFile
	take := func(b binaryFile, ok bool) {
		if ok && !slices.Contains(found, b) {
			found = append(found, b)
		}
	}
	for i, file := range t.files {
		id := identities[i]
		sameName := func(b binaryFile) bool { return b.name == path.Base(file) && b.Machine == id.Machine }
		// Without a build id, LLDB takes a local file only if it has the same content.
		same, ok := p.best(func(b binaryFile) bool { return b.Identity == id && (id.BuildID != "" || sameName(b)) })
		take(same, ok)
		if ok && same.quality() > stripped || isSystem(file) {
			continue
		}
		if other, ok := p.best(sameName); ok && other.quality() > stripped {
			return nil, mismatch(file, id, other)
		}
	}
	// These may be loaded later, or from inside an APK. LLDB uses one only if its build id matches.
	for _, b := range p.binaries {
		known := slices.ContainsFunc(found, func(f binaryFile) bool { return f.Identity == b.Identity })
		if !known && b.Machine == t.machine && b.BuildID != "" && (b.isLibrary() || t.pid == 0) {
			take(p.best(func(other binaryFile) bool { return other.Identity == b.Identity }))
		}
	}
	return found, context.Cause(ctx)
}

func mismatch(remote string, id buildid.Identity, local binaryFile) error {
	show := func(id string) string {
		if id == "" {
			return "no build id"
		}
		return "build id " + id
	}
	return fmt.Errorf("%s is not the build that is on the device, so its lines would be wrong:\n  here:   %s  %s\n  device: %s  %s\n"+
		"Send yours with --push, or give the device's build with --symbols", local.name, show(local.BuildID), local.path, show(id.BuildID), remote)
}
