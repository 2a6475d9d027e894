package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/toolchains"
)

// B1.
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
	} {
		if got := fmt.Sprint(c.builder.Jobs(needs, c.asked)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
