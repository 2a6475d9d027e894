package abi

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// MaxPluginSize is above that of a plugin which has all of a debug LLVM linked in.
const MaxPluginSize = 1 << 30

// scannedBytes limits how much of a section is searched for evidence.
const scannedBytes = 32 << 20

// Plugin is a shared object, with the evidence of how it was built.
type Plugin struct {
	*Object
	// major is 0 if nothing tells, and majorEvidence says what does.
	major         int
	majorEvidence string
	// hasOptionParser says that the code of LLVM's command line is in the file, exported or not.
	hasOptionParser bool
}

var (
	majorInName   = regexp.MustCompile(`^(?:libLLVM-|libLLVM\w*\.so\.|LLVM_)(\d+)`)
	majorInHeader = regexp.MustCompile(`llvm-(\d+)/(?:include/)?llvm/`)
)

// ReadPlugin reads a plugin, or says why the file cannot be one.
func ReadPlugin(system System, path string) (*Plugin, error) {
	file, err := system.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plugin, err := parsePlugin(file)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return plugin, nil
}

func parsePlugin(file File) (*Plugin, error) {
	if file.Size > MaxPluginSize {
		return nil, fmt.Errorf("is larger than the limit of %d GiB for a plugin; if it is one, strip its debug information", MaxPluginSize>>30)
	}
	p := &Plugin{}
	var err error
	if p.Object, err = parse(file, p.scan); err != nil {
		return nil, err
	}
	if p.Program {
		return nil, fmt.Errorf("is a program, not a shared object; a plugin is linked with -shared")
	}
	p.Found = p.Path
	for _, name := range p.Needed {
		if major := majorIn(name); major != 0 {
			p.major, p.majorEvidence = major, "it links "+name
		}
	}
	for _, symbol := range p.symbols {
		if text, ok := strings.CutPrefix(symbol.Name, "tcb_llvm_major_"); ok {
			p.major, _ = strconv.Atoi(text)
			p.majorEvidence = recordedByTCB
		}
	}
	return p, nil
}

const recordedByTCB = "tcb recorded it"

// BuiltByTCB reports whether tcb linked the file.
func (p *Plugin) BuiltByTCB() bool { return p.majorEvidence == recordedByTCB }

// UsesLLVM reports whether the file has anything to do with LLVM.
func (p *Plugin) UsesLLVM() bool { return p.mentions("4llvm") }

// UsesClang reports whether the file is a plugin for clang's front end.
func (p *Plugin) UsesClang() bool { return p.mentions("N5clang") }

func (p *Plugin) scan(f *elf.File) {
	for _, name := range []string{".rodata", ".debug_line_str", ".debug_line"} {
		section := f.Section(name)
		if section == nil {
			continue
		}
		// A section that cannot be read only holds no evidence.
		data, _ := io.ReadAll(io.LimitReader(section.Open(), scannedBytes))
		p.hasOptionParser = p.hasOptionParser || bytes.Contains(data, []byte("registered more than once"))
		if match := majorInHeader.FindSubmatch(data); match != nil {
			p.major, _ = strconv.Atoi(string(match[1]))
			p.majorEvidence = "it names headers in " + string(match[0])
		}
	}
}

func majorIn(name string) int {
	match := majorInName.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(match[1])
	return major
}

// Arch is the plugin's architecture, as Go names it where tcb supports it.
func (o *Object) Arch() string {
	name := map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[o.Machine]
	if name == "" || o.Class != elf.ELFCLASS64 {
		return fmt.Sprintf("%s (%s)", strings.TrimPrefix(o.Machine.String(), "EM_"), o.Class)
	}
	return name
}
