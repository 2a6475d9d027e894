package symbolize

import (
	"debug/elf"
	"fmt"
	"io"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/internal/frames"
)

const pageSize = 4096

// table is a binary's functions.
type table struct {
	// fixed says that the binary is always loaded at its own addresses.
	fixed bool
	// thumb says that a return address may have its low bit set.
	thumb bool
	// byName holds the functions that a dump names, under the names that it gives them.
	byName map[string][]elf.Symbol
}

// readTable reads the symbols that some frames name. A demangled name stands for all its overloads, since demanglers differ in detail.
func readTable(file io.ReaderAt, run []*Frame) (t table, err error) {
	object, err := elf.NewFile(file)
	if err != nil {
		return t, err
	}
	t = table{fixed: object.Type == elf.ET_EXEC, thumb: object.Machine == elf.EM_ARM, byName: map[string][]elf.Symbol{}}
	spellings, lastParts := map[string][]string{}, map[string]bool{}
	for _, frame := range run {
		if _, seen := t.byName[frame.Symbol]; seen || frame.Symbol == "" {
			continue
		}
		t.byName[frame.Symbol] = nil
		key := frame.Symbol
		if !strings.HasPrefix(key, "_Z") {
			key = frames.Fold(key)
			lastParts[lastPart(key)] = true
		}
		spellings[key] = append(spellings[key], frame.Symbol)
	}
	if len(spellings) == 0 {
		return t, nil
	}
	// A binary may lack either table.
	static, _ := object.Symbols()
	dynamic, _ := object.DynamicSymbols()
	for _, symbol := range append(static, dynamic...) {
		if elf.ST_TYPE(symbol.Info) != elf.STT_FUNC || symbol.Section == elf.SHN_UNDEF {
			continue
		}
		if object.Machine == elf.EM_ARM {
			// The low bit marks Thumb code.
			symbol.Value &^= 1
		}
		key := symbol.Name
		if spellings[key] == nil && len(lastParts) > 0 {
			short := demangle.Filter(key, demangle.NoParams, demangle.NoTemplateParams, demangle.LLVMStyle)
			if lastParts[lastPart(frames.WithoutTags(short))] {
				key = frames.Fold(key)
			}
		}
		for _, spelling := range spellings[key] {
			t.byName[spelling] = append(t.byName[spelling], symbol)
		}
	}
	return t, nil
}

func lastPart(name string) string { return name[strings.LastIndex(name, ":")+1:] }

func (t table) even(address uint64) uint64 {
	if t.thumb {
		return address &^ 1
	}
	return address
}

// base finds where the binary was loaded: from a frame with both addresses, or else as most of the symbols agree.
func (t table) base(run []*Frame) (uint64, bool) {
	votes, best := map[uint64]int{}, uint64(0)
	for _, f := range run {
		switch {
		case t.fixed:
			return 0, true
		case f.Absolute != nil && f.InModule != nil:
			return *f.Absolute - *f.InModule, true
		case f.Absolute != nil && f.InSymbol != nil:
			for _, symbol := range t.byName[f.Symbol] {
				if base := t.even(*f.Absolute - *f.InSymbol - symbol.Value); base%pageSize == 0 {
					votes[base]++
					if votes[base] > votes[best] {
						best = base
					}
				}
			}
		}
	}
	return best, len(votes) > 0
}

// placement is where a dump's frames are in a binary, and whether its symbols confirm that.
type placement struct {
	addresses map[*Frame]uint64
	// agreed holds the frames whose symbol is where the dump has it. objection describes one whose symbol is not.
	agreed    map[*Frame]bool
	objection string
}

// place computes the placement for the frames of one run of a program.
func (t table) place(run []*Frame) placement {
	p := placement{addresses: map[*Frame]uint64{}, agreed: map[*Frame]bool{}}
	base, loaded := t.base(run)
	var absent []string
	for _, f := range run {
		switch {
		case f.InModule != nil:
			p.addresses[f] = *f.InModule
		case loaded:
			p.addresses[f] = *f.Absolute - base
		}
		if f.Symbol == "" {
			continue
		}
		address, placed := p.addresses[f]
		agrees := false
		for _, s := range t.byName[f.Symbol] {
			agrees = agrees || placed && address >= s.Value && (f.InSymbol == nil && address <= s.Value+s.Size || f.InSymbol != nil && t.even(address) == t.even(s.Value+*f.InSymbol))
		}
		switch {
		case agrees:
			p.agreed[f] = true
		case len(t.byName[f.Symbol]) == 0 || f.InSymbol == nil:
			// A symbolizer also names what is inlined, or has no ELF symbol.
			absent = append(absent, f.Symbol)
		case p.objection == "":
			p.objection = fmt.Sprintf("%s is at another address there", frames.Fold(f.Symbol))
		}
	}
	if p.objection == "" && len(absent) > 2*len(p.agreed) {
		p.objection = fmt.Sprintf("%s is not at that address there", frames.Fold(absent[0]))
	}
	return p
}

// runs splits a module's frames where the dump's numbers show another load address, as when it holds two crashes.
func runs(lines []Line, module moduleKey) (all [][]*Frame) {
	var base *uint64
	apart := true
	for _, line := range lines {
		f := line.Frame
		if f == nil {
			apart = apart || strings.Contains(line.Text, "Stack dump") || strings.Contains(line.Text, "Backtrace")
			continue
		}
		if f.key() != module {
			continue
		}
		if f.Absolute != nil && f.InModule != nil {
			apart = apart || base != nil && *base != *f.Absolute-*f.InModule
			base = new(*f.Absolute - *f.InModule)
		}
		if apart {
			all, apart = append(all, nil), false
		}
		all[len(all)-1] = append(all[len(all)-1], f)
	}
	return all
}
