// Package source turns a checkout, an installed LLVM, a tarball or an NDK into an archive that is pinned by its checksum.
package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

// Supplier writes an archive made from files on the user's disk. The same files give the same bytes.
type Supplier func(io.Writer) error

// sum returns the SHA-256 of the archive.
func (supply Supplier) sum() (string, error) {
	hash := sha256.New()
	err := supply(hash)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
