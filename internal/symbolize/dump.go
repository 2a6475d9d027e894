package symbolize

import (
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The largest dump, in bytes and in lines.
const maxDump, maxLines = 64 << 20, 1_000_000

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
	// Exact says that the address is of the instruction that was running, and not a return address.
	Exact bool
}

const (
	hex     = `0x[0-9a-f]+`
	buildID = `(?:\s+\(BuildId: (?P<id>[0-9a-f]+)\))?`
)

// A tombstone's addresses already point into the call instruction.
var tombstone = form(`#\d+\s+pc\s+(?P<module_hex>[0-9a-f]+)\s+(?P<module>\S+)(?:\s+\(deleted\))?(?:\s+\(offset ` + hex + `\))?` +
	`(?:\s+\((?P<symbol>.+?)\+(?P<symbol_decimal>\d+)\))?(?:.*?\(BuildId: (?P<id>[0-9a-f]+)\))?`)

var forms = []*regexp.Regexp{
	tombstone,
	// LLVM's, with a symbolizer that found no line.
	form(`#\s*\d+\s+(?P<absolute>` + hex + `)\s+(?:in\s+)?(?P<symbol>.*?)\s*\((?P<module>[^()]+)\+(?P<module_hex>` + hex + `)\)` + buildID),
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

// ReadDump reads a dump as people paste it. A frame may start anywhere in a line.
func ReadDump(from io.Reader) ([]Line, error) {
	raw, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxDump+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxDump {
		return nil, fmt.Errorf("the dump is larger than the limit of %d MiB; cut it down to the crash", maxDump>>20)
	}
	var lines []Line
	var all []*Frame
	for text := range strings.Lines(pasted.Replace(colour.ReplaceAllString(string(raw), ""))) {
		if len(lines) == maxLines {
			return nil, fmt.Errorf("the dump is longer than the limit of %d lines; cut it down to the crash", maxLines)
		}
		line := Line{Text: strings.TrimSuffix(text, "\n")}
		line.Frame = parseFrame(line.Text)
		if line.Frame != nil {
			all = append(all, line.Frame)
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
		if frame.Absolute != nil || frame.InModule != nil {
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
