package symbolize

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tcb-dev/tcb/internal/buildid"
)

// binary is a file on the host that may hold frames.
type binary struct {
	// path is the real path, and name is the base name of the file or of a link to it.
	path, name, buildID string
}

// findBinaries lists the ELF files at some paths, which may be directories.
func findBinaries(paths []string) (found []binary, err error) {
	for _, root := range paths {
		before := len(found)
		add := func(name string) {
			if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
				return
			}
			real, _ := filepath.EvalSymlinks(name)
			if file, err := os.Open(real); err == nil {
				defer file.Close()
				if id, err := buildid.Read(file); err == nil {
					found = append(found, binary{real, filepath.Base(name), id.BuildID})
				}
			}
		}
		if info, err := os.Stat(root); err != nil {
			return nil, fmt.Errorf("cannot read --binary: %w", err)
		} else if !info.IsDir() {
			add(root)
		}
		_ = filepath.WalkDir(root+"/", func(name string, _ fs.DirEntry, _ error) error {
			add(name)
			return nil
		})
		if len(found) == before {
			return nil, fmt.Errorf("--binary takes an ELF file or a directory that has some, and %s is neither", root)
		}
	}
	return found, nil
}
