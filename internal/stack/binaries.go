package stack

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tcb-dev/tcb/internal/buildid"
	"github.com/tcb-dev/tcb/internal/session"
)

// Binary is a file on the host that frames may be in.
type Binary struct {
	// Path is real, and Name is what the file or a link to it is called.
	Path, Name, BuildID string
}

// FindBinaries lists the ELF files at some paths, which may be folders.
func FindBinaries(paths []string) (found []Binary, err error) {
	for _, root := range paths {
		before := len(found)
		add := func(name string) {
			if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
				return
			}
			real, _ := session.RealPath(name)
			if file, err := os.Open(real); err == nil {
				defer file.Close()
				if id, err := buildid.Read(file); err == nil {
					found = append(found, Binary{real, filepath.Base(name), id.BuildID})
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
			return nil, fmt.Errorf("--binary takes an ELF file or a folder with some, and %s is neither", root)
		}
	}
	return found, nil
}
