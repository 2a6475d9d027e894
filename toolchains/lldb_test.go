package toolchains

import (
	"fmt"
	"strings"
	"testing"
)

func TestPairs(t *testing.T) {
	for server, want := range map[int]int{9: 19, 17: 19, 19: 19, 21: 22, 23: 22} {
		if got := PairedLLDB(server); got != want {
			t.Errorf("server %d pairs with %d", server, got)
		}
	}
	for _, c := range []struct {
		lldb, server int
		app          bool
		want         string
	}{
		{19, 19, true, "<nil>"}, {19, 14, false, "<nil>"}, {19, 12, false, "known to abort"},
		{19, 14, true, "inside the APK"},
		{19, 21, false, "tcb build lldb --version 22 --packaged"},
	} {
		if got := fmt.Sprint(PairTrouble(c.lldb, c.server, c.app)); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}
