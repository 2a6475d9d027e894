package input

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

// firstOpaquePointers is the first LLVM that reads the type ptr with no flag.
const firstOpaquePointers = 15

// rustLLVM gives the first Rust 1.N that has each LLVM major, from 11.
var rustLLVM = []int{47, 52, 56, 60, 65, 70, 73, 78, 82, 87, 91, 95}

var (
	producer      = regexp.MustCompile(`(?:Producer: '[A-Z_a-z]*|clang version )(\d+)([.\d]*)`)
	rustc         = regexp.MustCompile(`rustc version 1\.(\d+)[.\d]*|-rust-1\.(\d+)`)
	opaquePointer = regexp.MustCompile(`(^|[^%@\w.])ptr\b|[Oo]paque pointers`)
	unprintable   = regexp.MustCompile(`[^\s -~]`)
)

// rejection says why opt does not read a file, from the file and opt's messages.
func rejection(name string, content []byte, messages string, facts images.Facts) string {
	ours := "this opt is LLVM " + facts.LLVMVersion
	const source = "give the C or C++ source as the input, and tcb compiles it with the matching clang"
	text := append([]byte(messages), content...)
	var major int
	made := producer.FindSubmatch(text)
	if made != nil {
		major, _ = strconv.Atoi(string(made[1]))
	}
	rust := rustc.FindSubmatch(text)
	if rust != nil && major == 0 {
		minor, _ := strconv.Atoi(string(rust[1]) + string(rust[2]))
		later, _ := slices.BinarySearch(rustLLVM, minor+1)
		major = 10 + later
	}
	switch {
	case major > facts.Major() && rust != nil:
		return fmt.Sprintf("%s was made by rustc with LLVM %d, and %s; %s", name, major, ours, reader(major))
	case major > facts.Major():
		return fmt.Sprintf("%s was made by LLVM %s%s, and %s; %s, or %s", name, made[1], made[2], ours, source, reader(major))
	case facts.Major() < firstOpaquePointers && opaquePointer.MatchString(messages):
		cure := reader(firstOpaquePointers)
		if facts.Major() == firstOpaquePointers-1 {
			cure += ", or add: -- -opaque-pointers"
		}
		return fmt.Sprintf("%s uses the type ptr of LLVM %d and later, and %s; %s", name, firstOpaquePointers, ours, cure)
	case bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")):
		return name + " is saved as UTF-16; save it as UTF-8"
	}
	return fmt.Sprintf("%s is not valid IR for LLVM %s", name, facts.LLVMVersion)
}

// reader names the toolchain that is quickest to get, of those that read a major's IR.
func reader(major int) string {
	for _, release := range toolchains.Releases {
		if release.Major >= major && release.Packaged {
			return fmt.Sprintf("use --toolchain llvm-%d-packaged", release.Major)
		}
	}
	return fmt.Sprintf("build LLVM %d with: tcb build llvm --debug --source CHECKOUT", major)
}

// excerpt returns the start of a program's messages, which may quote a binary file.
func excerpt(messages string) string {
	lines := strings.SplitN(messages, "\n", 7)
	for i, line := range lines {
		lines[i] = unprintable.ReplaceAllString(line[:min(len(line), 300)], "?")
	}
	return strings.TrimRight(strings.Join(lines[:min(len(lines), 6)], "\n"), "\n")
}
