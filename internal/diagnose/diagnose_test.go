package diagnose

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/ir"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/discover"
)

// In these tests a stack is a list of line numbers.
func linePlaces(stack pass.Stack) (places []discover.Place) {
	for word := range strings.FieldsSeq(string(stack)) {
		line, _ := strconv.Atoi(word)
		places = append(places, discover.Place{File: "p.cpp", Line: line})
	}
	return places
}

type plainWording struct{}

func (plainWording) Where(p discover.Place) string    { return p.File + ":" + strconv.Itoa(p.Line) }
func (plainWording) Describe(p discover.Place) string { return plainWording{}.Where(p) }

func TestFindings(t *testing.T) {
	silent := pass.Event{Kind: pass.Silent, Pass: "p", Function: "f", Run: 1}
	for _, c := range []struct {
		events          []pass.Event
		headline, flags string
	}{
		{[]pass.Event{{Kind: pass.Crashed, Pass: "p", Function: "_Z1fv", At: "3 9"}}, "the pass p crashed in @_Z1fv (f)", "--crash"},
		{[]pass.Event{{Kind: pass.Crashed}}, "LLVM crashed", "--crash"},
		{[]pass.Event{{Kind: pass.BadMemory, Pass: "p", At: "21", Freed: "18", Erased: true}}, "the pass p used an erased value: erased at p.cpp:18, used at p.cpp:21", "--sanitize"},
		{[]pass.Event{{Kind: pass.Crashed, Pass: "p", Freed: "18"}}, "the pass p left a pointer to freed memory: freed at p.cpp:18, used later by LLVM", "--sanitize"},
		{[]pass.Event{{Kind: pass.InvalidIR, Pass: "p", Function: "f", At: "4"}}, "the pass p left invalid IR in @f", "--function f --break p.cpp:4"},
		{[]pass.Event{{Kind: pass.InvalidIR, Pass: "p", Function: "f", At: "4", WholeModule: true}}, "the pass p left invalid IR in @f", "--break p.cpp:4"},
		// A denied change may be the cause of a crash in LLVM, but not of one in the pass.
		{[]pass.Event{silent, {Kind: pass.Crashed}}, "the pass p changed the IR in @f, and reported that it had not", "--function f"},
		{[]pass.Event{silent, {Kind: pass.Crashed, Pass: "p", At: "5"}}, "the pass p crashed", "--crash"},
	} {
		f := find(c.events, "", linePlaces)
		if got, flags := f.headline(plainWording{}), strings.Join(f.stopFlags(plainWording{}), " "); got != c.headline || flags != c.flags {
			t.Errorf("got %q with %q, want %q with %q", got, flags, c.headline, c.flags)
		}
	}
	if f := find([]pass.Event{{Kind: pass.RunStarts}, {Kind: pass.Changed}}, "", linePlaces); f != nil {
		t.Errorf("a good run gives %+v", f)
	}
}

func TestSameFailure(t *testing.T) {
	of := func(e pass.Event, messages string) *Finding { return find([]pass.Event{e}, messages, linePlaces) }
	abort := pass.Event{Kind: pass.Crashed, Signal: 6, At: "3"}
	invalid := func(message string) *Finding { return of(pass.Event{Kind: pass.InvalidIR, Message: message}, "") }
	for i, c := range []struct {
		one, other *Finding
		same       bool
	}{
		{of(abort, "x: Assertion `a' failed.\n"), of(abort, "noise\ny: Assertion `a' failed.\n"), true},
		{of(abort, "x: Assertion `a' failed.\n"), of(abort, "x: Assertion `b' failed.\n"), false},
		{of(abort, ""), of(pass.Event{Kind: pass.Crashed, Signal: 6, At: "4"}, ""), false},
		{of(abort, ""), nil, false},
		{invalid("Block in function 'f' is open!\nlabel %a"), invalid("Block in function 'g' is open!\nlabel %b"), true},
		{invalid("Block in function 'f' is open!"), invalid("Wrong types!"), false},
		{of(pass.Event{Kind: pass.Hung, At: "3"}, ""), of(pass.Event{Kind: pass.Hung, At: "4"}, ""), true},
	} {
		if c.one.sameAs(c.other) != c.same {
			t.Errorf("case %d: %+v and %+v", i, c.one, c.other)
		}
	}
}

func TestDumpIsHeldBackInAnyPieces(t *testing.T) {
	const before, dump = "Stack of PLEAS\nno newline", "PLEASE submit a bug report to x\nStack dump:\n0. frames\n"
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var shown strings.Builder
		filter := &dumpFilter{to: &shown}
		for rest := before + dump; rest != ""; {
			length := 1 + random.IntN(min(len(rest), 30))
			if _, err := filter.Write([]byte(rest[:length])); err != nil {
				t.Fatal(err)
			}
			rest = rest[length:]
		}
		if shown.String() != before || !filter.inLine {
			t.Fatalf("shown: %q", &shown)
		}
		if err := filter.release(); err != nil || shown.String() != before+dump {
			t.Fatalf("released: %q, %v", &shown, err)
		}
	}
}

// With two runs of the untransformed program and one of the transformed, that is log2(runs) + 4.
func TestFirstBadTakesFewTries(t *testing.T) {
	for runs := 1; runs <= 130; runs++ {
		for first := 0; first <= runs; first++ {
			tries := 0
			got, difference, err := firstBad(runs, strconv.Itoa(runs), func(count int) (string, error) {
				if tries++; count < first {
					return "", nil
				}
				return strconv.Itoa(count), nil
			})
			if err != nil || got != first || difference != strconv.Itoa(first) || float64(tries) > math.Log2(float64(runs))+1 {
				t.Fatalf("%d of %d: got %d and %q in %d tries", first, runs, got, difference, tries)
			}
		}
	}
}

func TestDifference(t *testing.T) {
	original := behaviour{stdout: []byte("a\nb\n")}
	for want, now := range map[string]behaviour{
		"":                                     {stdout: []byte("a\nb\n")},
		`line 2 of its stdout is "c", not "b"`: {stdout: []byte("a\nc\n")},
		`line 2 of its stdout is missing, not "b"`: {stdout: []byte("a\n")},
		`line 1 of its stderr is "x", not missing`: {stdout: []byte("a\nb\n"), stderr: []byte("x")},
		"its exit code is 3, not 0":                {status: 3},
		"it is ended by SIGSEGV":                   {status: 139},
		"it loops":                                 {stdout: []byte("a\nb\n"), cutOff: "it loops"},
	} {
		if got := now.difference(original); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChangesLeaveOutDebugInfo(t *testing.T) {
	function := func(name, instruction string) string {
		return "define void @" + name + "() {\n  " + instruction + "\n}\n"
	}
	changes := changesIn([]pass.Event{{
		Kind: pass.Changed, Pass: "p",
		Before: function("same", "ret void, !dbg !1") + function("other", "ret void") + "!1 = !DILocation(line: 1)\n",
		After:  "@new = global i8 0\n" + function("same", "ret void, !dbg !2") + function("other", "unreachable") + "!2 = !DILocation(line: 1)\n",
	}})
	if len(changes) != 2 || changes[0].Name != "" || changes[1].Name != "@other" || !strings.HasSuffix(changes[1].diff(), "-  ret void\n+  unreachable\n }\n") {
		t.Errorf("%+v", changes)
	}
}

func TestLargeGraphShowsWhatChanged(t *testing.T) {
	var before ir.Item
	for i := range 500 {
		before.Blocks = append(before.Blocks, ir.Block{Label: "b" + strconv.Itoa(i), Instructions: []string{"br label %b" + strconv.Itoa(i+1)}})
	}
	after := before.Map(func(line string) string {
		return strings.Replace(line, "br label %b301", `br label %b301, !x "<b>&\N"`, 1)
	})
	dot := graph(after, before, added)
	for _, part := range []string{`"4 of 500 blocks"`, "299 -> 300;\n300 -> 301;", `&#34;&lt;b&gt;&amp;\\N&#34;`} {
		if !strings.Contains(dot, part) {
			t.Errorf("no %s in:\n%s", part, dot)
		}
	}
}
