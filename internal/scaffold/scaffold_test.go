package scaffold

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

// within reports whether a text has all the bytes of another, in their order.
func within(part, whole string) bool {
	for i := range len(part) {
		_, rest, found := strings.Cut(whole, part[i:i+1])
		if whole = rest; !found {
			return false
		}
	}
	return true
}

func TestEntriesAreOnlyInserted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	gap := func() string {
		return pick("", " ", "\n", "\n\t", " // 注释 ], \n", "/* } \n */", "\n  // \"a\"\n  ")
	}
	join := func(items ...string) string {
		text := gap()
		for i, item := range items {
			text += item + gap()
			if i < len(items)-1 || random.IntN(2) == 0 {
				text += "," + gap()
			}
		}
		return text
	}
	a := addition{path: filepath.Join(t.TempDir(), "launch.json"), list: "list", identity: "name", version: "1", entries: []any{map[string]string{"name": "new"}}}
	for range 500 {
		theirs := []string{`{"name": "старое // ]"}`, `7`}[:random.IntN(3)]
		members := []string{`"version": "0"`, `"list":` + gap() + "[" + join(theirs...) + "]", `"other": []`}[:random.IntN(4)]
		if len(members) < 2 {
			theirs = nil
		}
		text := "{" + join(members...) + "}"
		if len(members) == 0 {
			text = pick(text, "")
		}
		newline := pick("\n", "\r\n")
		text = pick("", "\ufeff") + strings.ReplaceAll(gap()+text+gap()+"\n"+pick("", "// end"), "\n", newline)

		apply := func(text string) string {
			err := os.WriteFile(a.path, []byte(text), 0o644)
			got, applyErr := a.apply("")
			if err != nil || applyErr != nil {
				t.Fatalf("%q: %v %v", text, err, applyErr)
			}
			return string(got)
		}
		got := apply(text)
		var read struct{ List []any }
		standard, err := hujson.Standardize([]byte(strings.TrimPrefix(got, "\ufeff") + "\n"))
		if err == nil {
			err = json.Unmarshal(standard, &read)
		}
		if err != nil || len(read.List) != len(theirs)+1 || !within(text, got) || apply(got) != got || strings.Count(got, "\n") != strings.Count(got, newline) {
			t.Fatalf("%q became %q: %v", text, got, err)
		}
	}
}
