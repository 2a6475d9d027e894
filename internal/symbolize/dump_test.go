package symbolize

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/tcb-dev/tcb/internal/frames"
)

// samples gives, for a line, its module, symbol, absolute address, offsets in the module and the symbol, and build id.
var samples = map[string]string{
	"clang-9(+0x3383d6)[0x55f4df8983d6]":                                                  "clang-9||55f4df8983d6|3383d6|-|",
	"/usr/lib/libLLVM-9.so.1(_ZN4llvm3sys3fooEv+0x1f)[0x7f00000a1f]  my note (see above)": "libLLVM-9.so.1|_ZN4llvm3sys3fooEv|7f00000a1f|-|1f|",
	"clang-9(clang::Foo::operator()(int (*)[3], a<b, c>) const+0x2A)[0X55F4]":             "clang-9|clang::Foo::operator()(int (*)[3], a<b, c>) const|55f4|-|2a|",
	"opt[0x4abcde]":      "opt||4abcde|-|-|",
	"./opt() [0x4abcde]": "opt||4abcde|-|-|",
	" #3 0x00007f12 llvm::f(int) (/a b/libLLVM-14.so.1+0xe3fd01)":                                    "libLLVM-14.so.1|llvm::f(int)|7f12|e3fd01|-|",
	"#12 0x00007f12 (opt+0x1234) (BuildId: AB12)":                                                    "opt||7f12|1234|-|ab12",
	"7  libLLVM-14.so.1 0x00007f3a1c2d3e4f llvm::f(llvm::raw_ostream&, int) + 49":                    "libLLVM-14.so.1|llvm::f(llvm::raw_ostream&, int)|7f3a1c2d3e4f|-|31|",
	"8  opt 0x0000000000412345":                                                                      "opt||412345|-|-|",
	"12-31 F DEBUG : #01 pc 000000000004e2a8  /apex/libc.so (abort+164) (BuildId: 0a1b)":             "libc.so|abort|-|4e2a8|a4|0a1b",
	"#02 pc 0001f3c4  /data/app/~~x==/base.apk!libfoo.so (offset 0x4000) (f(int (*)())+12) a note":   "libfoo.so|f(int (*)())|-|1f3c4|c|",
	"#03 pc 0001f3c4  /system/lib/libfoo.so":                                                         "libfoo.so||-|1f3c4|-|",
	"  #00  pc 0x000000000001f3c4  /data/app/a-1/split_config.arm64_v8a.apk!libfoo.so (BuildId: 0a)": "libfoo.so||-|1f3c4|-|0a",
	"#0 pc 0x1f3c4 libfoo.so (BuildId: 0a)":                                                          "libfoo.so||-|1f3c4|-|0a",
	"I/wrap.sh (41): READ of size 4 at 0x003000000014 thread T0":                                     "",
	"#4 0x00007f12 llvm::f(int) /src/F.cpp:12:3":                                                     "",
	"0.\tProgram arguments: clang -cc1 -x c":                                                         "",
}

func describe(f *Frame) string {
	if f == nil {
		return ""
	}
	show := func(n *uint64) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprintf("%x", *n)
	}
	return strings.Join([]string{f.Module, f.Symbol, show(f.Absolute), show(f.InModule), show(f.InSymbol), f.BuildID}, "|")
}

func readDump(from io.Reader) (lines []Line, err error) {
	err = eachPart(context.Background(), from, false, func(text string) (err error) {
		lines, err = new(parser).parse(text)
		return err
	})
	return lines, err
}

func describeAll(t *testing.T, text string) (all []string) {
	t.Helper()
	lines, err := readDump(iotest.HalfReader(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		if line.Frame != nil {
			all = append(all, describe(line.Frame))
		}
	}
	return all
}

func TestForms(t *testing.T) {
	var clean string
	for line, want := range samples {
		if got := describe(parseFrame(line)); got != want {
			t.Errorf("%s\n gives %s\n not   %s", line, got, want)
		}
		clean += line + "\n"
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"Windows": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"), "UTF-16": wide, "titled": "My crash\n```\n" + clean + "```",
		"quoted": "> " + strings.ReplaceAll(clean, "\n", "\n> "), "web": strings.ReplaceAll(clean, " ", "\u00a0"),
		"coloured": "\x1b[0;31m" + strings.ReplaceAll(clean, "\n", "\x1b[0m\n\x1b[0;31m"),
	} {
		if got, want := describeAll(t, text), describeAll(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestWhatEarlierLinesSay(t *testing.T) {
	lines, err := new(parser).parse(`ABI: 'x86'
#00 pc 10 /data/app/a/base.apk (offset 0x4000)
#01 pc 10 /data/app/a/lib/arm64/libfoo.so
==1==ERROR: AddressSanitizer: heap-use-after-free
#1 0x7f10 (libfoo.so+0x10)
Stack dump:
#1 0x7f10 (libfoo.so+0x10)
`)
	var got []string
	for _, line := range lines {
		if f := line.Frame; f != nil {
			got = append(got, fmt.Sprint(f.Machine, f.APKOffset, f.Exact, f.InCall))
		}
	}
	want := []string{"EM_386 16384 true false", "EM_AARCH64 0 true true", "EM_386 0 true true", "EM_386 0 false false"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestLiveStreamIsNotHeldBack(t *testing.T) {
	from, to := io.Pipe()
	go fmt.Fprint(to, "first\nsec")
	var parts []string
	err := eachPart(t.Context(), from, true, func(text string) error {
		// The rest comes only once the first line has been passed on.
		if parts = append(parts, text); len(parts) == 1 {
			go func() {
				fmt.Fprint(to, "ond")
				to.Close()
			}()
		}
		return nil
	})
	if err != nil || !reflect.DeepEqual(parts, []string{"first\n", "second"}) {
		t.Errorf("%q, %v", parts, err)
	}
}

func TestCandidatesForSeveralABIs(t *testing.T) {
	both := []binary{{path: "arm", name: "libfoo.so", machine: elf.EM_AARCH64, buildID: "0a"}, {path: "x86", name: "libfoo.so", machine: elf.EM_X86_64}}
	for module, want := range map[moduleKey]string{
		{name: "libfoo.so", machine: elf.EM_X86_64}: "x86", {name: "base.apk", buildID: "0a"}: "arm", {name: "libfoo.so"}: "", {name: "base.apk"}: "",
	} {
		if found, err := candidates(both, module); (err != nil) != (want == "") || err == nil && found[0].path != want {
			t.Errorf("%+v gives %+v, %v", module, found, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimit(t *testing.T) {
	if _, err := readDump(endless{}); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Error(err)
	}
}

// FuzzDump checks that every line is kept, and that every frame can be placed.
func FuzzDump(f *testing.F) {
	for line := range samples {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := readDump(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := WriteDump(&out, lines, nil); err != nil || strings.Count(out.String(), "\n") != len(lines) {
			t.Errorf("%d lines became %q, %v", len(lines), out.String(), err)
		}
		for _, line := range lines {
			frames.Fold(line.Text)
			if line.Frame != nil {
				for _, run := range runs(lines, line.Frame.key()) {
					table{fixed: true}.place(run)
				}
			}
		}
	})
}
