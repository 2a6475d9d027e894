package source

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/toolchains"
)

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Tarball pins the value of --source when it is a tarball or a URL. sha may be empty for a file on disk.
func Tarball(source, sha string) (*toolchains.File, Supplier, error) {
	sha = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(sha)), "sha256:")
	if sha != "" && !sha256Pattern.MatchString(sha) {
		return nil, nil, fmt.Errorf("--sha256 takes 64 hexadecimal digits, not %q", sha)
	}
	if scheme, _, ok := strings.Cut(source, "://"); ok {
		switch {
		case !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https"):
			return nil, nil, fmt.Errorf("--source takes a folder, a tarball or an http(s) URL, not a %s URL", scheme)
		case sha == "":
			return nil, nil, errors.New("a URL can serve anything, so --source URL needs --sha256 with the tarball's checksum")
		}
		return &toolchains.File{Name: path.Base(download.Redact(source)), SHA256: sha, URL: source}, nil, nil
	}

	info, err := os.Stat(source)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot read --source: %w", err)
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("--source takes a folder or a tarball, and %s is neither", source)
	case info.Size() > download.MaxSize:
		return nil, nil, fmt.Errorf("%s is larger than the limit of %d GiB for a source; pack it without .git and build folders", source, download.MaxSize>>30)
	}
	sum, err := download.Sum(source)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read --source: %w", err)
	}
	if sha != "" && sha != sum {
		return nil, nil, fmt.Errorf("%s has the wrong checksum: expected sha256 %s, got %s; download it again, or correct --sha256", source, sha, sum)
	}
	supply := func(w io.Writer) error { return copyFile(w, source) }
	return &toolchains.File{Name: filepath.Base(source), SHA256: sum, Size: info.Size()}, supply, nil
}
