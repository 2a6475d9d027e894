package compile

import (
	"regexp"
	"strings"
)

// missingThings match how clang, the linkers, shells, make, CMake and Python say that something is not installed. The group is its name.
var missingThings = []*regexp.Regexp{
	regexp.MustCompile(`fatal error: '([^']+)' file not found`),
	regexp.MustCompile(`(?:unable to find library|cannot find) (-l[^\s:]+)`),
	regexp.MustCompile(`(?m)(?:^|: )([\w.+-]+): (?:command )?not found$`),
	regexp.MustCompile(`(?m)^make(?:\[\d+\])?: ([\w.+/-]+): No such file or directory$`),
	regexp.MustCompile(`Could NOT find (\w+)`),
	regexp.MustCompile(`Could not find (\w+) using the following (?:names|files)`),
	regexp.MustCompile(`package\s+configuration\s+file\s+provided\s+by\s+"([^"]+)"`),
	regexp.MustCompile(`(?:Package|No package) '([^']+)',? (?:required by '[^']+', not )?found`),
	regexp.MustCompile(`\b(\w+)-NOTFOUND\b|used in this project, but they are set to NOTFOUND\.\s+Please set them [^\n]*\n(\w+)`),
	regexp.MustCompile(`No module named '([^']+)'`),
}

var (
	colours = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	// A package of Debian's would bring another LLVM's headers.
	partOfLLVM = regexp.MustCompile(`(?i)^(-l)?(llvm|clang)`)
)

// Advice returns a line for the end of an error if a failed build's messages say that a program, header or library is missing.
func Advice(messages string) string {
	messages = colours.ReplaceAllString(messages, "")
	for _, pattern := range missingThings {
		if match := pattern.FindStringSubmatch(messages); match != nil {
			if name := strings.Join(match[1:], ""); !partOfLLVM.MatchString(name) {
				return "\nif " + name + " comes from a Debian package, add that package to the toolchain with: tcb build llvm --apt PACKAGE, and the toolchain's other flags; or list it under apt in tcb.toml"
			}
		}
	}
	return ""
}
