package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/toolchains"
)

// apt is a private apt state with nothing installed.
type apt struct {
	dir    string
	suites map[string]toolchains.Suite
	// indexes holds the text of each suite's index, the preferred suite first.
	indexes []index
}

type index struct{ suite, text string }

// Security updates leave the mirrors soon, so they serve only for what main lacks. So does the old suite.
const preferMain = "Package: *\nPin: release l=Debian-Security\nPin-Priority: 100\n\n" +
	"Package: *\nPin: release n=" + toolchains.OldSuite + "\nPin-Priority: 50\n"

func newApt(ctx context.Context, parent string, mirrors map[string][]string, kind, arch string, suites ...string) (*apt, error) {
	a := &apt{
		dir:    filepath.Join(parent, kind+"-"+arch+"-"+strings.Join(suites, "-")),
		suites: map[string]toolchains.Suite{},
	}
	var sources string
	for _, suite := range suites {
		archive := "debian"
		if strings.HasSuffix(suite, "-security") {
			archive += "-security"
		}
		a.suites[suite] = toolchains.Suite{Archive: archive}
		sources += fmt.Sprintf("%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-valid-until=no] %s %s main\n", kind, mirrors[archive][0], suite)
	}
	config := fmt.Sprintf("Dir %q; Dir::State::status \"%[1]s/status\"; APT::Architecture %[2]q; APT::Architectures { %[2]q; };\n"+
		"APT::Sandbox::User \"root\"; Acquire::Languages \"none\"; Acquire::ForceHash \"SHA256\";\n", a.dir, arch)
	for _, dir := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"} {
		if err := os.MkdirAll(filepath.Join(a.dir, dir), 0o755); err != nil {
			return nil, err
		}
	}
	for name, content := range map[string]string{"apt.conf": config, "status": "", "etc/apt/sources.list": sources, "etc/apt/preferences": preferMain} {
		if err := os.WriteFile(filepath.Join(a.dir, name), []byte(content), 0o644); err != nil {
			return nil, err
		}
	}
	if _, err := a.run(ctx, "apt-get", "update", "--error-on=any"); err != nil {
		return nil, err
	}
	for _, name := range suites {
		text, err := a.list(name + "_main_*")
		if err != nil {
			return nil, err
		}
		a.indexes = append(a.indexes, index{name, text})
		published, err := a.published(name)
		if err != nil {
			return nil, err
		}
		// The snapshot service imports several times a day, and a time in the future pins nothing.
		snapshot := slices.MinFunc([]time.Time{published.Add(24 * time.Hour), time.Now()}, time.Time.Compare)
		suite := a.suites[name]
		suite.Snapshot = snapshot.UTC().Format("20060102T150405Z")
		a.suites[name] = suite
	}
	return a, nil
}

func (a *apt) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, append([]string{"-qq"}, args...)...)
	cmd.Env = append(os.Environ(), "APT_CONFIG="+filepath.Join(a.dir, "apt.conf"))
	cmd.Dir, cmd.Stderr = a.dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return string(out), nil
}

// list reads the one downloaded list whose name ends with a pattern.
func (a *apt) list(pattern string) (string, error) {
	names, _ := filepath.Glob(filepath.Join(a.dir, "var/lib/apt/lists", "*_dists_"+pattern))
	if len(names) != 1 {
		return "", fmt.Errorf("apt has %d lists named %s", len(names), pattern)
	}
	text, err := os.ReadFile(names[0])
	return string(text), err
}

// published is the date of a suite's index.
func (a *apt) published(suite string) (time.Time, error) {
	text, err := a.list(suite + "_InRelease")
	if err != nil {
		return time.Time{}, err
	}
	date := regexp.MustCompile(`(?m)^Date: (.*)$`).FindStringSubmatch(text)
	if date == nil {
		return time.Time{}, fmt.Errorf("the index of %s has no date", suite)
	}
	return time.Parse(time.RFC1123, date[1])
}

func (a *apt) suiteOf(sha256 string) string {
	return a.indexes[slices.IndexFunc(a.indexes, func(i index) bool { return strings.Contains(i.text, sha256) })].suite
}

var identity = regexp.MustCompile(`(?m)^(Package|Version|Architecture|Provides): .*\n`)

// pretend makes apt take packages for installed and free of dependencies. It ignores names that this architecture lacks.
func (a *apt) pretend(ctx context.Context, names []string) error {
	path := filepath.Join(a.dir, "status")
	if err := os.WriteFile(path, nil, 0o644); err != nil || len(names) == 0 {
		return err
	}
	shown, err := a.run(ctx, "apt-cache", append([]string{"show", "--no-all-versions"}, names...)...)
	if err != nil {
		return err
	}
	var status string
	for stanza := range strings.SplitSeq(strings.TrimSpace(shown), "\n\n") {
		status += strings.Join(identity.FindAllString(stanza, -1), "") + "Status: install ok installed\n\n"
	}
	return os.WriteFile(path, []byte(status), 0o644)
}

// source finds a release's tarball. A suite may hold several versions of one source package.
func (a *apt) source(release toolchains.Release) (toolchains.File, error) {
	name := fmt.Sprintf("llvm-toolchain-%d", release.Major)
	file := toolchains.File{Name: fmt.Sprintf("%s_%s.orig.tar.xz", name, release.Version), Suite: release.Suite, Dir: "pool/main/l/" + name}
	match := regexp.MustCompile(`(?m)^ (\w{64}) (\d+) ` + regexp.QuoteMeta(file.Name) + `$`).FindStringSubmatch(a.indexes[0].text)
	if match == nil {
		return file, fmt.Errorf("%s has no %s; update the catalogue", release.Suite, file.Name)
	}
	size, err := strconv.ParseInt(match[2], 10, 64)
	file.SHA256, file.Size = match[1], size
	return file, err
}

var uriLine = regexp.MustCompile(`(?m)^'(\S+)/(pool/\S+)' \S+ (\d+) SHA256:(\w+)`)

// files lists, by name, what an apt-get command would download.
func (a *apt) files(ctx context.Context, args ...string) ([]toolchains.File, error) {
	out, err := a.run(ctx, "apt-get", append([]string{"--print-uris"}, args...)...)
	if err != nil {
		return nil, err
	}
	var files []toolchains.File
	for _, match := range uriLine.FindAllStringSubmatch(out, -1) {
		location, err := url.PathUnescape(match[2])
		if err != nil {
			return nil, err
		}
		size, _ := strconv.ParseInt(match[3], 10, 64)
		files = append(files, toolchains.File{Name: path.Base(location), Dir: path.Dir(location), Suite: a.suiteOf(match[4]), Size: size, SHA256: match[4]})
	}
	if len(files) != strings.Count(out, "\n") {
		return nil, fmt.Errorf("apt-get listed a file without a SHA-256 sum:\n%s", out)
	}
	slices.SortFunc(files, func(x, y toolchains.File) int { return strings.Compare(x.Name, y.Name) })
	return files, nil
}
