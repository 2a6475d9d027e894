package download

import (
	"context"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// DebianMirrors returns the root URLs of the archives "debian" and
// "debian-security": first TCB_DEBIAN_MIRROR, then those that the host's apt uses.
func DebianMirrors(ctx context.Context) map[string][]string {
	mirrors := map[string][]string{}
	if root := strings.TrimRight(os.Getenv("TCB_DEBIAN_MIRROR"), "/"); root != "" {
		mirrors["debian"] = []string{root}
		mirrors["debian-security"] = []string{root + "-security"}
	}
	// A host without apt has no mirrors to offer. The second call serves one that never ran `apt-get update`.
	const format = "$(REPO_URI) $(RELEASE) $(COMPONENT) $(ORIGIN)"
	updated, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", format).Output()
	listed, _ := exec.CommandContext(ctx, "apt-get", "indextargets", "--format", format, "--no-release-info").Output()
	addAptMirrors(mirrors, string(updated)+string(listed))
	return mirrors
}

func addAptMirrors(mirrors map[string][]string, targets string) {
	for line := range strings.Lines(targets) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[2] != "main" {
			continue
		}
		root, suite, origin := strings.TrimRight(fields[0], "/"), fields[1], fields[3]
		if list, ok := strings.CutPrefix(root, "mirror+file:"); ok {
			content, _ := os.ReadFile(list)
			root, _, _ = strings.Cut(strings.TrimSpace(string(content)), "\n")
			root = strings.TrimRight(root, "/")
		}
		archive := "debian"
		if strings.HasSuffix(suite, "-security") {
			archive = "debian-security"
		}
		debian := origin == "Debian" || origin == "$(ORIGIN)" && path.Base(root) == archive
		if debian && strings.HasPrefix(root, "http") && !slices.Contains(mirrors[archive], root) {
			mirrors[archive] = append(mirrors[archive], root)
		}
	}
}
