package apt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/toolchains"
)

const (
	// LockName is the name of the file that holds the pins.
	LockName = "tcb.lock"
	// lockFormat is the version of its layout.
	lockFormat  = 1
	maxLockSize = 16 << 20
)

// lock is the content of tcb.lock. It has an entry for each list of packages that was asked for.
type lock struct {
	Format int     `json:"format"`
	Apt    []entry `json:"apt"`
}

type entry struct {
	// Base is a digest of the packages that these were resolved against.
	Base string `json:"base"`
	toolchains.Apt
}

var (
	packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`)
	// pinnedFile matches a file's directory, name, checksum and snapshot. A lock can thus name nothing outside Debian's pool.
	pinnedFile = regexp.MustCompile(`^pool(/\w[\w+.-]*)+ [a-z0-9][a-z0-9+.-]*_[\w+.~-]+_\w+\.deb [0-9a-f]{64} \d{8}T\d{6}Z$`)
)

// Names checks the values of --apt, and returns them sorted and without repeats.
func Names(given []string) ([]string, error) {
	names := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(given, " "), ",", " ")))
	for _, name := range names {
		if !packageName.MatchString(name) {
			return nil, fmt.Errorf("--apt takes the name of a Debian package, such as libz3-dev, not %q", name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Pin returns the pins for some Names from the lock file. If it has none, Pin resolves them in the archive that open returns, and records them.
func Pin(ctx context.Context, path string, names []string, open func() (Archive, error)) (pins toolchains.Apt, resolved bool, err error) {
	locked, err := readLock(path)
	if err != nil {
		return pins, false, err
	}
	base := baseDigest()
	sameNames := func(e entry) bool { return slices.Equal(e.Names, names) }
	if i := slices.IndexFunc(locked.Apt, sameNames); i >= 0 && locked.Apt[i].Base == base {
		return locked.Apt[i].Apt, false, nil
	}
	archive, err := open()
	if err == nil {
		pins, err = archive.resolve(ctx, names)
	}
	if err != nil {
		return pins, false, fmt.Errorf("cannot pin the packages of --apt: %w", err)
	}
	locked.Apt = append(slices.DeleteFunc(locked.Apt, sameNames), entry{base, pins})
	text, err := json.MarshalIndent(locked, "", "  ")
	if err == nil {
		err = atomicwriter.WriteFile(path, append(text, '\n'), 0o644)
	}
	if err != nil {
		return pins, false, fmt.Errorf("cannot record the packages of --apt: %w; run tcb in a directory that you may write", err)
	}
	return pins, true, nil
}

// resolve covers every architecture, so that one lock serves a whole team. It fails only if none has the packages.
func (a Archive) resolve(ctx context.Context, names []string) (toolchains.Apt, error) {
	pins := toolchains.Apt{Names: names, Packages: map[string][]toolchains.File{}}
	indexes, err := a.indexes(ctx)
	for _, arch := range slices.Sorted(maps.Keys(indexes)) {
		files, failure := resolve(indexes[arch], toolchains.CommonPackages(arch), names)
		if failure == nil {
			pins.Packages[arch] = files
		}
		err = cmp.Or(err, failure)
	}
	if len(pins.Packages) == 0 {
		return pins, err
	}
	return pins, nil
}

func baseDigest() string {
	hash := sha256.New()
	for _, arch := range slices.Sorted(maps.Keys(toolchains.Architectures)) {
		for _, file := range toolchains.CommonPackages(arch) {
			hash.Write([]byte(file.SHA256))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func readLock(path string) (lock, error) {
	locked := lock{Format: lockFormat}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return locked, nil
	case err != nil:
		return locked, err
	case !info.Mode().IsRegular() || info.Size() > maxLockSize:
		return locked, fmt.Errorf("%s is not a file of at most %d MiB; remove it, and tcb writes a new one", path, maxLockSize>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return locked, err
	}
	err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &locked)
	if locked.Format != lockFormat {
		return locked, fmt.Errorf("%s has format %d and this tcb reads %d; upgrade tcb", path, locked.Format, lockFormat)
	}
	for _, e := range locked.Apt {
		for _, files := range e.Packages {
			err = cmp.Or(err, Check(files))
		}
	}
	if err != nil {
		return locked, fmt.Errorf("%s is damaged: %w; restore it from version control, or remove it to pin the packages again", path, err)
	}
	return locked, nil
}

// Check refuses pins that are not those of packages in the base suite.
func Check(files []toolchains.File) error {
	for _, f := range files {
		if f.URL != "" || f.Suite != toolchains.BaseSuite || !pinnedFile.MatchString(strings.Join([]string{f.Dir, f.Name, f.SHA256, f.Snapshot}, " ")) {
			return fmt.Errorf("%q is not pinned as a package of Debian %s", f.Name, toolchains.BaseSuite)
		}
	}
	return nil
}
