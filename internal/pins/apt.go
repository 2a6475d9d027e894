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
	// roots maps each mirror's URL to the suite that is taken from it.
	roots map[string]string
}

// Security updates leave the mirrors soon, so they serve only for what main lacks.
const preferMain = "Package: *\nPin: release l=Debian-Security\nPin-Priority: 100\n"

func newApt(ctx context.Context, parent string, mirrors map[string][]string, kind, arch string, suites ...string) (*apt, error) {
	a := &apt{
		dir:    filepath.Join(parent, kind+"-"+arch+"-"+suites[0]),
		suites: map[string]toolchains.Suite{},
		roots:  map[string]string{},
	}
	var sources string
	for _, suite := range suites {
		archive := "debian"
		if strings.HasSuffix(suite, "-security") {
			archive += "-security"
		}
		a.roots[mirrors[archive][0]] = suite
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
	if _, err := a.run(ctx, "update", "--error-on=any"); err != nil {
		return nil, err
	}
	for name, suite := range a.suites {
		published, err := a.published(name)
		if err != nil {
			return nil, err
		}
		// The snapshot service imports several times a day, and a time in the future pins nothing.
		snapshot := slices.MinFunc([]time.Time{published.Add(24 * time.Hour), time.Now()}, time.Time.Compare)
		suite.Snapshot = snapshot.UTC().Format("20060102T150405Z")
		a.suites[name] = suite
	}
	return a, nil
}

func (a *apt) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "apt-get", append([]string{"-qq"}, args...)...)
	cmd.Env = append(os.Environ(), "APT_CONFIG="+filepath.Join(a.dir, "apt.conf"))
	cmd.Dir, cmd.Stderr = a.dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("apt-get %s: %w", strings.Join(args, " "), err)
	}
	return string(out), nil
}

// published is the date of a suite's index.
func (a *apt) published(suite string) (time.Time, error) {
	names, _ := filepath.Glob(filepath.Join(a.dir, "var/lib/apt/lists", "*_"+suite+"_InRelease"))
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			return time.Time{}, err
		}
		if date := regexp.MustCompile(`(?m)^Date: (.*)$`).FindSubmatch(text); date != nil {
			return time.Parse(time.RFC1123, string(date[1]))
		}
	}
	return time.Time{}, fmt.Errorf("the index of %s has no date", suite)
}

var uriLine = regexp.MustCompile(`(?m)^'(\S+)/(pool/\S+)' \S+ (\d+) SHA256:(\w+)`)

// files lists, by name, what an apt-get command would download.
func (a *apt) files(ctx context.Context, args ...string) ([]toolchains.File, error) {
	out, err := a.run(ctx, append([]string{"--print-uris"}, args...)...)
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
		files = append(files, toolchains.File{Name: path.Base(location), Dir: path.Dir(location), Suite: a.roots[match[1]], Size: size, SHA256: match[4]})
	}
	if len(files) != strings.Count(out, "\n") {
		return nil, fmt.Errorf("apt-get listed a file without a SHA-256 sum:\n%s", out)
	}
	slices.SortFunc(files, func(x, y toolchains.File) int { return strings.Compare(x.Name, y.Name) })
	return files, nil
}
