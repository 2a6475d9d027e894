// Package buildid reads what identifies an ELF file from its program headers, which takes few reads and needs no sections.
package buildid

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
)

// Identity is a file's machine and its GNU build id, which is empty if it has none.
type Identity struct {
	Machine elf.Machine
	BuildID string
}

// ErrNotELF says that a file is no little-endian ELF file.
var ErrNotELF = errors.New("not an ELF file")

const maxNotes = 1 << 16

// Read identifies a file.
func Read(file io.ReaderAt) (Identity, error) {
	le := binary.LittleEndian
	header := make([]byte, 64)
	if _, err := file.ReadAt(header, 0); err != nil && !errors.Is(err, io.EOF) {
		return Identity{}, err
	}
	if string(header[:4]) != elf.ELFMAG || elf.Data(header[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return Identity{}, ErrNotELF
	}
	id := Identity{Machine: elf.Machine(le.Uint16(header[18:]))}
	wide := elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS64
	table, count := int64(le.Uint32(header[28:])), le.Uint16(header[44:])
	if wide {
		table, count = int64(le.Uint64(header[32:])), le.Uint16(header[56:])
	}
	segments := io.NewSectionReader(file, table, 1<<24)
	for range count {
		segment, err := readSegment(segments, wide)
		if err != nil {
			return id, err
		}
		if elf.ProgType(segment.Type) != elf.PT_NOTE {
			continue
		}
		notes, err := io.ReadAll(io.NewSectionReader(file, int64(segment.Off), int64(min(segment.Filesz, maxNotes))))
		id.BuildID = find(notes, segment.Align)
		if err != nil || id.BuildID != "" {
			return id, err
		}
	}
	return id, nil
}

func readSegment(r io.Reader, wide bool) (segment elf.Prog64, err error) {
	if wide {
		err = binary.Read(r, binary.LittleEndian, &segment)
		return segment, err
	}
	var narrow elf.Prog32
	err = binary.Read(r, binary.LittleEndian, &narrow)
	return elf.Prog64{Type: narrow.Type, Off: uint64(narrow.Off), Filesz: uint64(narrow.Filesz), Align: uint64(narrow.Align)}, err
}

func find(notes []byte, align uint64) string {
	const gnuBuildID = 3
	if align != 8 {
		align = 4
	}
	pad := func(n uint64) uint64 { return (n + align - 1) &^ (align - 1) }
	for le := binary.LittleEndian; len(notes) >= 16; {
		name, size, kind := uint64(le.Uint32(notes)), uint64(le.Uint32(notes[4:])), le.Uint32(notes[8:])
		start := pad(12 + name)
		if start+size > uint64(len(notes)) {
			break
		}
		if kind == gnuBuildID && string(notes[12:16]) == "GNU\x00" {
			return hex.EncodeToString(notes[start : start+size])
		}
		notes = notes[min(pad(start+size), uint64(len(notes))):]
	}
	return ""
}
