package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/toolchains"
)

func TestJobsFitTheMemory(t *testing.T) {
	needs := toolchains.Needs{Disk: 5e9, JobMemory: 1e9, BaseMemory: 5e8}
	for _, c := range []struct {
		builder Builder
		asked   int
		want    string
	}{
		{Builder{CPUs: 64, Memory: 8e9, Disk: 9e9}, 0, "7 <nil>"},
		{Builder{CPUs: 2, Memory: 8e9, Disk: 9e9}, 0, "2 <nil>"},
		{Builder{CPUs: 2, Memory: 8e9, Disk: 9e9}, 4, "4 <nil>"},
		{Builder{CPUs: 64, Memory: 8e9, Disk: 9e9}, 64, "use --jobs 7"},
		{Builder{CPUs: 2, Memory: 1e9, Disk: 9e9}, 0, "needs 1.5GB of memory and the engine has 1GB"},
		{Builder{CPUs: 2, Memory: 8e9, Disk: 4e9}, 0, "needs 5GB of disk and the engine has 4GB free"},
		{Builder{CPUs: 2, Memory: 8e9, Disk: 4e9, Used: 1e9}, 0, "2 <nil>"},
		{Builder{CPUs: 2, Memory: 8e9, Disk: 1e9, Used: 3e9}, 0, "the rest of the build needs 2GB of disk and the engine has 1GB free"},
	} {
		if got := fmt.Sprint(c.builder.Jobs(needs, c.asked)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestMemoryFollowsTheVersion(t *testing.T) {
	small := Builder{CPUs: 2, Memory: 2.1e9, Disk: 99e9}
	for _, c := range []struct {
		request toolchains.Request
		want    string
	}{
		{toolchains.Request{Version: "11"}, "1 <nil>"},
		{toolchains.Request{Version: "19"}, "needs 2.6GB of memory"},
		{toolchains.Request{Archive: &toolchains.File{Name: "llvm-project-19.1.7.src.tar.xz"}}, "needs 2.6GB of memory"},
	} {
		c.request.Kind, c.request.Arch = toolchains.Debug, "amd64"
		spec, err := toolchains.Resolve(c.request)
		if got := fmt.Sprint(small.Jobs(spec.Needs(), 0)); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s, %v", c.request, got, err)
		}
	}
}
