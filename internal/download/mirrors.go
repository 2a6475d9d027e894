package download

import (
	"context"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// publicMirrors each serve both of Debian's archives. The last one has only the releases whose support has ended.
var publicMirrors = []string{"https://cloudfront.debian.net", "https://mirror.csclub.uwaterloo.ca", "https://archive.debian.org"}

// noSnapshot is the value of TCB_DEBIAN_SNAPSHOT that names no snapshot service.
const noSnapshot = "none:"

// PublicHosts reports whether tcb may download from its default hosts, which the user has not named.
func PublicHosts() bool {
	setting := strings.ToLower(strings.TrimSpace(os.Getenv("TCB_PUBLIC_HOSTS")))
	return slices.Contains([]string{"", "on", "1", "true", "yes"}, setting) && os.Getenv("TCB_DEBIAN_SNAPSHOT") != noSnapshot
}

// Root returns the URL in an environment variable without its trailing slash, or "".
func Root(variable string) string {
	return strings.TrimRight(strings.TrimSpace(os.Getenv(variable)), "/")
}

// DebianSnapshot returns the root URL of the snapshot service, or "" if there is none to ask.
func DebianSnapshot(public string) string {
	if root := Root("TCB_DEBIAN_SNAPSHOT"); root != "" && root != noSnapshot {
		return root
	}
	if PublicHosts() {
		return public
	}
	return ""
}

// DebianMirrors returns the root URLs of the archives "debian" and "debian-security", best first:
// TCB_DEBIAN_MIRROR, then the mirrors that the host's apt uses, then the public ones.
func DebianMirrors(ctx context.Context) map[string][]string {
	mirrors := map[string][]string{}
	if root := Root("TCB_DEBIAN_MIRROR"); root != "" {
		addMirror(mirrors, "debian", root)
		addMirror(mirrors, "debian-security", root+"-security")
	}
	// Both commands fail on a host without apt. The second also lists sources for which `apt-get update` has never run.
	const format = "$(REPO_URI) $(RELEASE) $(COMPONENT) $(ORIGIN)"
	updated, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", format).Output()
	listed, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", format, "--no-release-info").Output()
	addAptMirrors(mirrors, string(updated)+string(listed))
	if PublicHosts() {
		for _, host := range publicMirrors {
			addMirror(mirrors, "debian", host+"/debian")
			addMirror(mirrors, "debian-security", host+"/debian-security")
		}
	}
	return mirrors
}

func addMirror(mirrors map[string][]string, archive, root string) {
	if !slices.Contains(mirrors[archive], root) {
		mirrors[archive] = append(mirrors[archive], root)
	}
}

// addAptMirrors adds the sources that are Debian's own. Other vendors' sources may have a path and a suite that look like Debian's.
func addAptMirrors(mirrors map[string][]string, targets string) {
	// origins holds the origin in each source's Release file, as far as apt has fetched it.
	origins := map[string]string{}
	for line := range strings.Lines(targets) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[2] != "main" {
			continue
		}
		root, suite, origin := strings.TrimRight(fields[0], "/"), fields[1], strings.Join(fields[3:], " ")
		if list, ok := strings.CutPrefix(root, "mirror+file:"); ok {
			content, _ := os.ReadFile(list)
			root, _, _ = strings.Cut(strings.TrimSpace(string(content)), "\n")
			root = strings.TrimRight(root, "/")
		}
		archive := "debian"
		if strings.HasSuffix(suite, "-security") {
			archive = "debian-security"
		}
		if origin != "$(ORIGIN)" {
			origins[root] = origin
		}
		// With no Release file to go by, the sign of a mirror is a suite such as bookworm-updates, which vendors do not have.
		likely := origins[root] == "" && path.Base(root) == archive && (archive == "debian-security" || strings.HasSuffix(suite, "-updates"))
		if (origin == "Debian" || likely) && strings.HasPrefix(root, "http") {
			addMirror(mirrors, archive, root)
		}
	}
}
