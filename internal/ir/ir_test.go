package ir

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const sample = `; ModuleID = 'x'
target triple = "x86_64-pc-linux-gnu"

%pair = type { i32, i32 }
@text = private unnamed_addr constant [6 x i8] c"%x @f\00", align 1
@hook = dso_local thread_local(initialexec) global i32 (i32)* @"a b", align 8

; Function Attrs: noinline
define internal i32 @"a b"(i32 %x) #0 !dbg !1 {
entry:
  %sum = add i32 %x, 1, !dbg !1
    #dbg_value(i32 %sum, !1, !DIExpression(), !1)
  switch i32 %sum, label %"the end" [
    i32 1, label %one
    i32 2, label %one
  ]

one:                                              ; preds = %entry, %entry
  %twice = phi i32 [ %x, %entry ], [ %x, %entry ]
  %call = call i32 @g(i32 %twice) #0
  br label %"the end"

"the end":                                        ; preds = %one, %entry
  %result = phi i32 [ %sum, %entry ], [ %call, %one ]
  ret i32 %result
}

declare i32 @g(i32)

attributes #0 = { noinline "key"="#1" }

!1 = !{}
`

func TestParse(t *testing.T) {
	m := Parse(sample)
	var names []string
	for _, item := range m {
		names = append(names, item.Name)
	}
	if want := []string{"", "%pair", "@text", "@hook", `@"a b"`, "@g", "#0", "!1"}; !slices.Equal(names, want) {
		t.Errorf("names: %q", names)
	}
	blocks := m[4].Blocks
	if len(blocks) != 3 || len(blocks[0].Instructions) != 3 || !slices.Equal(blocks[0].Successors(), []string{`"the end"`, "one"}) {
		t.Errorf("blocks: %q", blocks)
	}
	if again := Parse(m.String()).String(); again != m.String() {
		t.Errorf("printing is not stable:\n%s", again)
	}
	if got := Rename(m[2].Line+" %x %x.1", map[string]string{"%x": "undef"}); !strings.HasSuffix(got, `c"%x @f\00", align 1 undef %x.1`) {
		t.Errorf("renamed: %s", got)
	}
}

// only chooses one place.
func only(place int) func() bool {
	return func() bool {
		place--
		return place == -1
	}
}

func TestCuts(t *testing.T) {
	for _, c := range []struct {
		cut        Cut
		place      int
		has, lacks string
	}{
		{cutInitialisers, 0, "@text = external constant [6 x i8]\n", `c"`},
		{cutInitialisers, 1, "@hook = external global i32 (i32)*\n", "thread_local"},
		{cutBodies, 0, "declare i32 @\"a b\"(i32 %x)\n", "ret"},
		{cutUnused, 1, "@text", "%pair"},
		{cutCases, 1, "[\n    i32 1, label %one\n  ]\none:\n  %twice = phi i32 [ %x, %entry ]\n", "i32 2"},
		{cutParameters, 0, `@"a b"() #0`, "i32 %x"},
		{cutBlocks, 0, "  switch i32 %sum, label %\"the end\" [\n  ]\n\"the end\":\n  %result = phi i32 [ %sum, %entry ]\n", "%one"},
		{cutBlocks, 1, "  br label %one\none:\n  %twice = phi i32 [ %x, %entry ]\n  %call = call i32 @g(i32 %twice) #0\n  unreachable", "the end"},
		{cutInstructions, 0, "switch i32 undef,", "%sum"},
		{cutBranches, 0, "call i32 @g(i32 undef)", "%twice"},
		{cutBranches, 1, "%result = phi i32 [ %call, %one ]\n", "switch"},
		{joinBlocks, 0, "%result = phi i32 [ %sum, %entry ]\n", "one"},
		{cutDecorations, 0, `constant [6 x i8] c"%x @f\00"` + "\n", "unnamed_addr"},
	} {
		m := Parse(sample)
		if got := c.cut(m, only(c.place)).String(); !strings.Contains(got, c.has) || strings.Contains(got, c.lacks) {
			t.Errorf("want %q and no %q in:\n%s", c.has, c.lacks, got)
		}
		if m.String() != Parse(sample).String() {
			t.Errorf("the cut that gives %q changed its input", c.has)
		}
	}
}

// Whatever is wanted, Shrink ends, and gives the last module that was.
func TestShrinkWithRandomAnswers(t *testing.T) {
	for seed := range uint64(200) {
		random, last := rand.New(rand.NewPCG(seed, 1)), Parse(sample).String()
		answers := map[string]bool{}
		got, err := Shrink(Parse(sample), func(m Module) (bool, error) {
			if len(answers) > 5000 {
				return false, errors.New("no end")
			}
			if _, asked := answers[m.String()]; !asked {
				answers[m.String()] = random.IntN(4) == 0
			}
			if answers[m.String()] {
				last = m.String()
			}
			return answers[m.String()], nil
		})
		if err != nil || got.String() != last {
			t.Fatalf("seed %d: %v\n%s", seed, err, got)
		}
	}
}

func TestShrinkKeepsWhatIsWanted(t *testing.T) {
	got, err := Shrink(Parse(sample), func(m Module) (bool, error) { return strings.Contains(m.String(), "call i32 @g"), nil })
	if text := got.String(); err != nil || strings.Count(text, "\n") > 7 || !strings.Contains(text, "declare i32 @g") {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestMixer(t *testing.T) {
	after := strings.NewReplacer("#0", "#5", "!1", "!7", "add i32", "sub i32", "declare i32 @g(i32)\n", "", "call i32 @g(i32 %twice) #0", "mul i32 %twice, 2").Replace(sample)
	mixer, ok := NewMixer(Parse(sample), Parse(after))
	if !ok || !slices.Equal(mixer.Functions, []string{`@"a b"`}) {
		t.Fatalf("%v %q", ok, mixer.Functions)
	}
	restored := mixer.With(func(int) bool { return false }).String()
	for _, part := range []string{"%sum = add i32 %x, 1\n", `@g(i32 %twice) noinline "key"="#1"`, "declare i32 @g"} {
		if !strings.Contains(restored, part) {
			t.Errorf("no %q in:\n%s", part, restored)
		}
	}
	if !strings.Contains(mixer.With(func(int) bool { return true }).String(), "sub i32") {
		t.Error("the change is lost")
	}
	if mixer, _ := NewMixer(Parse(sample), Parse(strings.ReplaceAll(sample, "#0", "#5"))); len(mixer.Functions) > 0 {
		t.Error("another number for the same attributes counts as a change")
	}
	if _, ok := NewMixer(Parse(sample), Parse(strings.Replace(sample, "(i32 %x)", "(i32 %x, i32 %y)", 1))); ok {
		t.Error("a function with another parameter is mixed")
	}
}
