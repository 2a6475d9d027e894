package project

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func readText(t *testing.T, text string) (File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	file, err := readFile(path)
	file.Path = ""
	return file, err
}

// formatOne has every key of the first release, and must always be read the same way.
const formatOne = `# 通过 مرحبا
format = 1
cache = "c"
[llvm]
version = 14
packaged = true
debug = true
source = "s"
sha256 = "h"
digest = "d"
prefix = "p"
abi-checks = "on"
targets = ["t"]
cmake = ["A=1"]
with = ["clang"]
apt = ["xxd"]
[lldb]
version = "19.1"
[lldb-server]
ndk = "r28c"
[pass]
source = ["проход.cpp"] # 😀
input = "i"
pass = ["p"]
define = ["d"]
cxxflag = ["f"]
args = ["a"]
break = ["b"]
function = "f"
debugger = "lldb"
in = "clang"
[device]
build = """
one
two"""
push = ["p"]
env = ["e"]
program = ["r"]
break = ["b"]
symbols = ["s"]
source-map = ["m"]
cwd = "c"
stdin = "i"
name = "n"
package = "k"
serial = "l"
wait = true
`

func TestFormatOneAsPeopleSaveIt(t *testing.T) {
	one := func(text string) []string { return []string{text} }
	want := File{
		Format: 1, Cache: "c", LLDB: &Build{Version: "19.1"}, Server: &Server{"r28c"},
		LLVM: &LLVM{Build{"14", true, "s", "h", "d"}, true, "p", "on", one("t"), one("A=1"), one("clang"), one("xxd")},
		Pass: Pass{
			Source: one("проход.cpp"), Pass: one("p"), Define: one("d"), CXXFlag: one("f"), Args: one("a"), Break: one("b"),
			Input: "i", Function: "f", Debugger: "lldb", In: "clang",
		},
		Device: Device{"one\ntwo", one("p"), one("e"), one("r"), one("b"), one("s"), one("m"), "c", "i", "n", "k", "l", true},
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(formatOne)
	for name, text := range map[string]string{
		"clean": formatOne, "BOM": "\ufeff" + formatOne, "CRLF": strings.ReplaceAll(formatOne, "\n", "\r\n"), "UTF-16": wide,
		"blank lines": "\n\n" + strings.TrimSpace(formatOne), "case": strings.NewReplacer("[llvm]", "[LLVM]", "input", "Input").Replace(formatOne),
	} {
		if got, err := readText(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"[pass]\n\ninptu = 'a'":           ":3: unknown key pass.inptu",
		"\n[android]\n":                   ":2: unknown key android",
		"path = 'x'":                      ":1: unknown key path",
		"[pass]\nsource = 'a.cpp'":        ":2: this key takes a list of strings",
		"[pass]\nfunction = ['f']":        ":2: this key takes a string",
		"[llvm]\ndebug = 'yes'":           ":2: this key takes true or false",
		"My project\nformat = 1":          ":1: ",
		"[pass]\ninput='a'\nInput='b'":    "the key pass.input twice",
		"format = 2\nfuture = true":       "has format 2 and this tcb reads 1; upgrade tcb",
		strings.Repeat("#", MaxSize+1):    "larger than the limit",
		"a = " + strings.Repeat("[", 1e6): ":1: ",
	} {
		if _, err := readText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}
