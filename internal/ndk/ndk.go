// Package ndk finds lldb-server in an Android NDK, whether that is a folder or a zip.
package ndk

import (
	"archive/zip"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/buildid"
)

// Architectures gives the NDK's name for each machine.
var Architectures = map[elf.Machine]string{
	elf.EM_AARCH64: "aarch64", elf.EM_ARM: "arm", elf.EM_386: "i386", elf.EM_X86_64: "x86_64", elf.EM_RISCV: "riscv64",
}

// The host and the version in this path vary, and lib64 became lib in r26.
const serverPattern = "toolchains/llvm/prebuilt/*/lib*/clang/*/lib/linux/*/lldb-server"

const maxServers, maxServerSize = 16, 1 << 30

// NDK is an opened NDK.
type NDK struct {
	io.Closer
	Revision string
	// LLVM is the version of its clang and its servers.
	LLVM  string
	files fs.FS
	// servers holds the path of each architecture's server.
	servers map[string]string
}

// Open opens a folder or a zip, which is an NDK or holds one.
func Open(location string) (*NDK, error) {
	info, err := os.Stat(location)
	if err != nil {
		return nil, fmt.Errorf("cannot read the NDK: %w", err)
	}
	n := &NDK{Closer: io.NopCloser(nil), files: os.DirFS(location), servers: map[string]string{}}
	if !info.IsDir() {
		archive, err := zip.OpenReader(location)
		if err != nil {
			return nil, fmt.Errorf("%s is neither a folder nor a whole zip (%w); download the NDK again", location, err)
		}
		n.Closer, n.files = archive, archive
	}
	if err := n.survey(); err != nil {
		n.Close()
		return nil, fmt.Errorf("%s is not an NDK with lldb-server: %w; give the folder that holds source.properties, or the NDK's zip", location, err)
	}
	return n, nil
}

func (n *NDK) survey() error {
	found, _ := fs.Glob(n.files, serverPattern)
	if len(found) == 0 {
		inside, _ := fs.Glob(n.files, "*/toolchains/llvm/prebuilt")
		if len(inside) > 1 {
			return errors.New("it holds several")
		}
		if len(inside) == 1 {
			top, _, _ := strings.Cut(inside[0], "/")
			n.files, _ = fs.Sub(n.files, top)
			found, _ = fs.Glob(n.files, serverPattern)
		}
	}
	if len(found) == 0 {
		return errors.New("it has no " + serverPattern)
	}
	for _, name := range found {
		parts := strings.Split(name, "/")
		n.LLVM, n.servers[parts[9]] = parts[6], name
	}
	if len(n.servers) > maxServers {
		return fmt.Errorf("it has more than %d servers", maxServers)
	}
	var err error
	n.Revision, err = revision(n.files)
	return err
}

var revisionLine = regexp.MustCompile(`(?i)Pkg\.Revision\s*=\s*(\d+\.\d+[\w.-]*)`)

func revision(files fs.FS) (string, error) {
	file, err := files.Open("source.properties")
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 1<<16))
	if match := revisionLine.FindSubmatch(text); match != nil {
		return string(match[1]), nil
	}
	return "", errors.Join(errors.New("its source.properties has no Pkg.Revision"), err)
}

// Packer returns a function that writes a zip of only what an image takes from an NDK. The same servers give the same bytes.
func Packer(location string) func(io.Writer) error {
	return func(w io.Writer) error {
		n, err := Open(location)
		if err != nil {
			return err
		}
		defer n.Close()
		return n.pack(w)
	}
}

func (n *NDK) pack(w io.Writer) error {
	archive := zip.NewWriter(w)
	properties, err := archive.CreateHeader(&zip.FileHeader{Name: "source.properties"})
	if err != nil {
		return err
	}
	fmt.Fprintf(properties, "Pkg.Revision = %s\n", n.Revision)
	for _, arch := range slices.Sorted(maps.Keys(n.servers)) {
		name := path.Join("toolchains/llvm/prebuilt/host/lib/clang", n.LLVM, "lib/linux", arch, "lldb-server")
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		if err != nil {
			return err
		}
		if _, err := n.copyServer(entry, arch); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (n *NDK) copyServer(w io.Writer, arch string) (int64, error) {
	file, err := n.files.Open(n.servers[arch])
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() > maxServerSize {
		return 0, errors.Join(err, fmt.Errorf("%s is larger than the limit of 1 GiB for a server", n.servers[arch]))
	}
	return io.Copy(w, file)
}

// Matches reports, from a few small reads, whether an image holds this NDK's servers. For a zip it cannot tell, and says no.
func (n *NDK) Matches(facts images.Facts) bool {
	return facts.NDK == n.Revision && maps.EqualFunc(n.servers, facts.Servers, func(name string, server images.ServerFile) bool {
		file, err := n.files.Open(name)
		if err != nil {
			return false
		}
		defer file.Close()
		info, err := file.Stat()
		at, ok := file.(io.ReaderAt)
		if err != nil || !ok || info.Size() != server.Size {
			return false
		}
		id, err := buildid.Read(at)
		return err == nil && id.BuildID == server.BuildID
	})
}

// Extract fills a folder with an NDK's servers and their facts, as they lie under images.Prefix.
func Extract(location, dir string) error {
	n, err := Open(location)
	if err != nil {
		return err
	}
	defer n.Close()
	facts := images.Facts{LLVMVersion: n.LLVM, NDK: n.Revision, Servers: map[string]images.ServerFile{}}
	for arch := range n.servers {
		if facts.Servers[arch], err = n.extractServer(arch, filepath.Join(dir, path.Base(images.ServerDir), arch)); err != nil {
			return fmt.Errorf("the NDK's %s lldb-server: %w", arch, err)
		}
	}
	text, err := json.MarshalIndent(facts, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, path.Base(images.FactsPath)), text, 0o644)
}

func (n *NDK) extractServer(arch, dir string) (server images.ServerFile, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return server, err
	}
	file, err := os.Create(filepath.Join(dir, "lldb-server"))
	if err != nil {
		return server, err
	}
	defer file.Close()
	hash := sha256.New()
	if server.Size, err = n.copyServer(io.MultiWriter(file, hash), arch); err != nil {
		return server, err
	}
	id, err := buildid.Read(file)
	if err == nil && Architectures[id.Machine] != arch {
		err = fmt.Errorf("it is a program for %v", id.Machine)
	}
	server.BuildID, server.SHA256 = id.BuildID, fmt.Sprintf("%x", hash.Sum(nil))
	return server, err
}
