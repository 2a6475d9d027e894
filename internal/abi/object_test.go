package abi

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
)

// shared makes a small ELF shared object that defines some symbols and imports one.
func shared(machine elf.Machine, imported string, defined ...string) []byte {
	names, symbols := []byte{0}, []elf.Sym64{{}}
	for i, name := range append([]string{imported}, defined...) {
		symbols = append(symbols, elf.Sym64{Name: uint32(len(names)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: uint16(min(i, 1))})
		names = append(append(names, name...), 0)
	}
	const headerSize = 64
	var body []byte
	sections := []elf.Section64{{}}
	for _, part := range []struct {
		kind elf.SectionType
		data any
	}{{elf.SHT_STRTAB, names}, {elf.SHT_DYNSYM, symbols}, {elf.SHT_DYNAMIC, []elf.Dyn64{{}}}} {
		sections = append(sections, elf.Section64{Type: uint32(part.kind), Off: uint64(headerSize + len(body)), Size: uint64(binary.Size(part.data)), Link: 1})
		body, _ = binary.Append(body, binary.LittleEndian, part.data)
	}
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_DYN), Machine: uint16(machine), Version: 1,
		Shoff: uint64(headerSize + len(body)), Ehsize: headerSize, Shentsize: 64, Shnum: uint16(len(sections)), Shstrndx: 1,
	}
	file, _ := binary.Append(nil, binary.LittleEndian, header)
	file, _ = binary.Append(append(file, body...), binary.LittleEndian, sections)
	return file
}

type memory map[string][]byte

func (m memory) LibraryPath() string { return "" }

func (m memory) Open(path string) (File, error) {
	data, ok := m[path]
	if !ok {
		return File{}, fs.ErrNotExist
	}
	return File{ReaderAt: bytes.NewReader(data), Closer: io.NopCloser(nil), Path: path, Size: int64(len(data))}, nil
}

var (
	opt  = shared(elf.EM_X86_64, "unused", valueName)
	good = shared(elf.EM_X86_64, valueName, pluginEntry)
)

func judge(data []byte) (Verdict, error) {
	system := memory{"/opt": opt, "/plugin": data}
	plugin, err := ReadPlugin(system, "/plugin")
	if err != nil {
		return Verdict{}, err
	}
	return Check(system, "/opt", 14, plugin)
}

func TestUnknownMajorIsSaid(t *testing.T) {
	if verdict, err := judge(good); err != nil || !verdict.Compatible || !strings.Contains(verdict.String(), "cannot tell which LLVM major") {
		t.Errorf("%v%v", verdict, err)
	}
}

func TestOtherArchitecture(t *testing.T) {
	if verdict, err := judge(shared(elf.EM_AARCH64, valueName)); err != nil || verdict.Compatible || !strings.Contains(verdict.String(), "for arm64, and opt for amd64") {
		t.Errorf("%v%v", verdict, err)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for size := 4; size < len(good); size++ {
		if _, err := judge(good[:size]); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("%d of %d bytes: %v", size, len(good), err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		data := bytes.Clone(good)
		for range 3 {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		verdict, err := judge(data)
		if err == nil && verdict.Compatible != (len(verdict.Problems) == 0) || err != nil && !strings.HasPrefix(err.Error(), "/plugin ") {
			t.Errorf("%v%v", verdict, err)
		}
		parseLDCache(append([]byte("glibc-ld.so.cache1.1"), data...))
	})
}
