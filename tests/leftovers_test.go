//go:build engine

package tests

import (
	"strings"
	"testing"
)

// nothingMatches waits until a listing has no line with any of the given texts. The listing must succeed and show a
// landmark that is always there, so a listing that is broken or empty is not taken for a clean one.
func nothingMatches(t *testing.T, list func() result, landmark string, unwanted ...string) {
	t.Helper()
	var problem string
	defer func() {
		if problem != "" {
			t.Log(problem)
		}
	}()
	eventually(t, "nothing is left of "+strings.Join(unwanted, ", "), func() bool {
		problem = findLeftovers(list(), landmark, unwanted)
		return problem == ""
	})
}

func findLeftovers(listing result, landmark string, unwanted []string) (problem string) {
	if listing.code != 0 || !strings.Contains(listing.stdout, landmark) {
		return "the listing failed, or lacks " + landmark + ":\n" + listing.stdout + listing.stderr
	}
	for line := range strings.Lines(listing.stdout) {
		for _, text := range unwanted {
			if strings.Contains(line, text) {
				problem += "left: " + line
			}
		}
	}
	return problem
}

func TestFindLeftovers(t *testing.T) {
	for listing, clean := range map[result]bool{
		{stdout: "init\nps\n"}:          true,
		{stdout: "ps\nlldb-server g\n"}: false,
		{stdout: "ps\n", code: 1}:       false,
		{stdout: ""}:                    false,
	} {
		if problem := findLeftovers(listing, "ps", []string{"lldb-server"}); (problem == "") != clean {
			t.Errorf("%+v gave %q", listing, problem)
		}
	}
}
