package engine

import (
	"strings"
	"testing"
)

func TestTheAdviceStartsTheRightEngine(t *testing.T) {
	const usual = "unix:///var/run/docker.sock"
	for _, c := range []struct{ host, goos, installed, want string }{
		{usual, "linux", "/usr/bin/dockerd /usr/bin/podman", "sudo systemctl start docker"},
		{usual, "linux", "/snap/bin/docker", "sudo snap start docker"},
		{usual, "linux", "/usr/bin/podman", "export DOCKER_HOST="},
		{usual, "darwin", "", "open -a Docker"},
		{"unix:///run/user/1000/podman/podman.sock", "linux", "", "systemctl --user start podman.socket"},
		{"unix:///home/a/.docker/desktop/docker.sock", "linux", "", "systemctl --user start docker-desktop"},
	} {
		got := howToStart(c.host, c.goos, func(path string) bool { return strings.Contains(c.installed, path) })
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
