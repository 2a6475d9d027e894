//go:build engine && source

package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestFaultsOfDiskOnResume(t *testing.T) {
	l := startFaultLab(t)
	build := []string{"build", "llvm", "--debug", "--version", "11", "--source", miniSource(t), "--cmake", "MINI_FAULT=compile"}
	var plan struct{ Expected struct{ Disk int64 } }
	must(t, json.Unmarshal([]byte(l.tcb(append(build, "--dry-run", "--json")...).want(0).stdout), &plan))
	leave := func(free int64) {
		var used int64
		_, err := fmt.Sscan(l.run("sh", "-c", `df --output=used -B1 "$0" | tail -1`, l.disk).want(0).stdout, &used)
		must(t, err)
		l.resize(fmt.Sprint(used + free))
	}

	leave(plan.Expected.Disk - 200e6)
	l.tcb(build...).want(1, "tcb: the build needs .* of disk")

	// With just enough for a cold build, there is less than that left after its first run.
	leave(plan.Expected.Disk + 400e6)
	l.tcb(build...).want(1, "undeclared identifier")
	l.tcb(build...).want(1, "resuming with")

	leave(1e9)
	if refused := l.tcb(build...).want(1, "the rest of the build needs"); strings.Contains(refused.stderr, "prune") {
		t.Errorf("the advice would delete the work:\n%s", refused.stderr)
	}
}
