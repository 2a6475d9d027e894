package workdir

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// Seal holds a checksum for each file of a tree. It shows damage such as a power cut or a full disk leaves.
type Seal map[string]string

// SealOf checksums the files in a directory.
func SealOf(dir string) Seal {
	seal := Seal{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			seal[name] = checksum(filepath.Join(dir, name))
		}
		return nil
	})
	return seal
}

// checksum covers the length and both ends of a file. Reading all of a precompiled header or an index would slow every command.
func checksum(path string) string {
	const end = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	sum := crc32.NewIEEE()
	buffer := make([]byte, min(size, end))
	for _, offset := range []int64{0, size - int64(len(buffer))} {
		n, _ := file.ReadAt(buffer, offset)
		sum.Write(buffer[:n])
	}
	return fmt.Sprintf("%d %x", size, sum.Sum32())
}

// Listing has the name, size and date of all that a directory holds. It is much quicker than a seal, and shows that nothing was written.
func Listing(dir string) string {
	var text []byte
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			text = fmt.Appendln(text, path, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return string(text)
}

// ReadSeal returns nil for a seal that is missing or damaged.
func ReadSeal(path string) (seal Seal) {
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &seal) != nil {
		return nil
	}
	return seal
}

// Write stores the seal. A torn write reads as no seal.
func (s Seal) Write(path string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Matches reports whether a directory has exactly the sealed files.
func (s Seal) Matches(dir string) bool { return s != nil && maps.Equal(s, SealOf(dir)) }

// Mend removes the files of a directory that differ from the seal, so that their makers write them again.
func (s Seal) Mend(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	for name, sum := range SealOf(dir) {
		if s[name] != sum {
			_ = root.Remove(name)
		}
	}
}
