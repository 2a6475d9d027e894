package symbolize

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// maxLines is the most that are resolved at once.
const maxLines = 1_000_000

// Line is a line of a dump.
type Line struct {
	Text string
	// Frame is nil unless the line names a place in a binary.
	Frame *Frame
}

// Frame is a stack frame as a dump gives it. A number that the dump leaves out is nil.
type Frame struct {
	Module, BuildID string
	// Symbol may be mangled or not.
	Symbol string
	// Absolute is the address in the process, InModule that in the file, and InSymbol counts from Symbol.
	Absolute, InModule, InSymbol *uint64
	// Exact says that the address is no return address. It is of the instruction that was running, which with InCall is a call.
	Exact, InCall bool
	// Machine is 0 if the dump does not tell. APKOffset is where an APK has the library, if the Module is the APK itself.
	Machine   elf.Machine
	APKOffset uint64

	isNumbered, isFirst bool
}

const (
	hex     = `0x[0-9a-f]+`
	buildID = `(?:\s+\(BuildId: (?P<id>[0-9a-f]+)\))?`
)

// A tombstone's addresses already point into the call instruction. The Play Console and Crashlytics write them with 0x.
var tombstone = form(`#(?P<number>\d+)\s+pc\s+(?:0x)?(?P<module_hex>[0-9a-f]+)\s+(?P<module>\S+)(?:\s+\(deleted\))?(?:\s+\(offset (?P<offset>` + hex + `)\))?` +
	`(?:\s+\((?P<symbol>.+?)\+(?P<symbol_decimal>\d+)\))?(?:.*?\(BuildId: (?P<id>[0-9a-f]+)\))?`)

var forms = []*regexp.Regexp{
	tombstone,
	// LLVM's, with a symbolizer that found no line, and the sanitizers'.
	form(`#\s*(?P<number>\d+)\s+(?P<absolute>` + hex + `)\s+(?:in\s+)?(?P<symbol>.*?)\s*\((?P<module>[^()]+)\+(?P<module_hex>` + hex + `)\)` + buildID),
	// glibc's.
	form(`(?P<module>[^\s()\[\]]+)\(\+(?P<module_hex>` + hex + `)\)\s*\[(?P<absolute>` + hex + `)\]`),
	form(`(?P<module>[^\s()\[\]]+)\((?P<symbol>.+?)\s*\+\s*(?P<symbol_hex>` + hex + `|0)\)\s*\[(?P<absolute>` + hex + `)\]`),
	form(`(?P<module>[^\s()\[\]]+)(?:\(\)\s*)?\[(?P<absolute>` + hex + `)\]`),
	// LLVM's, with no symbolizer.
	form(`(?:^|\s)\d+\s+(?P<module>\S+)\s+(?P<absolute>0x[0-9a-f]{8,})(?:\s+(?P<symbol>.+?) \+ (?P<symbol_decimal>\d+))?`),
}

func form(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }

var (
	// A terminal adds colours, and a web page turns spaces into non-breaking spaces.
	colour   = regexp.MustCompile("\x1b\\[[0-9;]*m")
	pasted   = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
	cLibrary = regexp.MustCompile(`^lib(c|pthread)[-.]`)
)

var (
	sanitizerReport = regexp.MustCompile(`Sanitizer|(READ|WRITE) of size \d|: runtime error: `)
	abiLine         = regexp.MustCompile(`\bABI: '(\w+)'`)
	abiInPath       = regexp.MustCompile(`(?:/lib/|config\.)(arm64|armeabi|arm|x86_64|x86)(?:[-_]v[78]a)?[/.]`)
	machines        = map[string]elf.Machine{"arm64": elf.EM_AARCH64, "arm": elf.EM_ARM, "armeabi": elf.EM_ARM, "x86_64": elf.EM_X86_64, "x86": elf.EM_386}
)

func machineIn(pattern *regexp.Regexp, text string) elf.Machine {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return machines[match[1]]
	}
	return 0
}

// parser keeps what a dump's earlier lines say of its frames.
type parser struct {
	machine   elf.Machine
	sanitizer bool
}

// parse reads whole lines of a dump as people paste it. A frame may start anywhere in a line.
func (p *parser) parse(dump string) ([]Line, error) {
	var lines []Line
	var all []*Frame
	for text := range strings.Lines(pasted.Replace(colour.ReplaceAllString(dump, ""))) {
		if len(lines) == maxLines {
			return nil, fmt.Errorf("the dump is longer than the limit of %d lines; cut it down to the crash", maxLines)
		}
		line := Line{Text: strings.TrimSuffix(text, "\n")}
		if line.Frame = parseFrame(line.Text); line.Frame != nil {
			p.complete(line.Frame)
			all = append(all, line.Frame)
		} else {
			p.machine = cmp.Or(machineIn(abiLine, text), p.machine)
			p.sanitizer = sanitizerReport.MatchString(text) || p.sanitizer && !strings.Contains(text, "Stack dump")
		}
		lines = append(lines, line)
	}
	// A single frame of the C library between two frames of other modules is the return from a signal handler.
	for i := 2; i < len(all); i++ {
		inC := func(back int) bool { return cLibrary.MatchString(all[i-back].Module) }
		all[i].Exact = all[i].Exact || inC(1) && !inC(0) && !inC(2)
	}
	return lines, nil
}

// complete adds what a frame's own line does not say. A sanitizer's addresses point into the call instruction too.
func (p *parser) complete(f *Frame) {
	f.Machine = cmp.Or(f.Machine, p.machine)
	f.Exact = f.Exact || p.sanitizer && f.isNumbered
	f.InCall = f.Exact && !f.isFirst
}

func parseFrame(text string) *Frame {
	if lower := strings.ToLower(text); !strings.Contains(lower, "0x") && !strings.Contains(lower, "pc") {
		return nil
	}
	for _, form := range forms {
		match := form.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		frame := &Frame{Exact: form == tombstone}
		for i, name := range form.SubexpNames() {
			switch value := match[i]; name {
			case "module":
				// A library inside an APK is base.apk!libfoo.so.
				frame.Module = path.Base(value[strings.LastIndex(value, "!")+1:])
				frame.Machine = machineIn(abiInPath, value)
			case "number":
				frame.isNumbered, frame.isFirst = true, strings.Trim(value, "0") == ""
			case "offset":
				if offset := number(value, 16); offset != nil && strings.HasSuffix(frame.Module, ".apk") {
					frame.APKOffset = *offset
				}
			case "id":
				frame.BuildID = strings.ToLower(value)
			case "symbol":
				frame.Symbol = value
			case "absolute":
				frame.Absolute = number(value, 16)
			case "module_hex":
				frame.InModule = number(value, 16)
			case "symbol_hex":
				frame.InSymbol = number(value, 16)
			case "symbol_decimal":
				frame.InSymbol = number(value, 10)
			}
		}
		// A sanitizer writes: READ of size 4 at 0x003000000014.
		if (frame.Absolute != nil || frame.InModule != nil) && frame.Module != "at" {
			return frame
		}
	}
	return nil
}

func number(text string, base int) *uint64 {
	value, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), base, 64)
	if err != nil {
		return nil
	}
	return &value
}
