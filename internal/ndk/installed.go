package ndk

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
)

var namePattern = regexp.MustCompile(`^(?i)r\d+[a-z]?$`)

// IsName reports whether the value of --ndk names a release, and not a path.
func IsName(value string) bool { return namePattern.MatchString(value) }

// Locate returns the path of the NDK that --ndk means: a path as it is, or else an installed NDK of that name.
// With no value, any installed one will do. The path is empty if there is none.
func Locate(value string) string {
	if value != "" && !IsName(value) {
		return value
	}
	for _, dir := range installed() {
		if found, err := revision(os.DirFS(dir)); err == nil && (value == "" || strings.EqualFold(value, images.NDKName(found))) {
			return dir
		}
	}
	return ""
}

// installed lists the folders that the environment gives, best first.
func installed() (dirs []string) {
	for _, name := range []string{"ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"} {
		if dir := os.Getenv(name); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	for _, name := range []string{"ANDROID_HOME", "ANDROID_SDK_ROOT"} {
		if sdk := os.Getenv(name); sdk != "" {
			versions, _ := fs.Glob(os.DirFS(sdk), "ndk/*")
			slices.SortFunc(versions, func(a, b string) int { return cmp.Compare(rank(b), rank(a)) })
			for _, version := range append(versions, "ndk-bundle") {
				dirs = append(dirs, filepath.Join(sdk, version))
			}
		}
	}
	return dirs
}

func rank(folder string) int {
	var major, minor int
	_, _ = fmt.Sscanf(folder, "ndk/%d.%d", &major, &minor)
	return 100*major + minor
}
