//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// shownCommands lists the tcb commands in a page's blocks that name no language.
func shownCommands(t *testing.T, page string) (commands []string) {
	t.Helper()
	text, err := os.ReadFile(page)
	must(t, err)
	for i, block := range strings.Split(strings.ReplaceAll(string(text), "\\\n", ""), "```") {
		if i%2 == 1 && strings.HasPrefix(block, "\n") {
			for _, match := range regexp.MustCompile(`(?m)^(?:\$ )?((?:\w+=\S+ )*tcb .*?)(?: +#.*)?$`).FindAllStringSubmatch(block, -1) {
				commands = append(commands, match[1])
			}
		}
	}
	return commands
}

// TestDocs runs what the manual shows, in the examples. A compile of LLVM becomes a dry run, and a packaged toolchain takes its place.
func TestDocs(t *testing.T) {
	t.Parallel()
	image := packaged(t, "14")
	pages, _ := filepath.Glob("../docs/*.md")
	total := 0
	for _, page := range append(pages, "../README.md") {
		commands := shownCommands(t, page)
		if total += len(commands); len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			r := inExamples(t, "TCB_TOOLCHAIN="+image.Tag)
			switch filepath.Base(page) {
			case "android.md":
				r = startStandIn(t, lldbPackaged(t)).runner
				must(t, os.Mkdir(r.dir+"/build/bin", 0o755))
				r.tcb("shell", "--toolchain", image.Tag, "--", "gcc", "-g", "-Dwork=common_init", "src/demo.c", "src/work.c", "-o", "build/bin/llama-cli").want(0)
			case "checking.md":
				r.tcb("pass", "build", "count.cpp", "-o", "theirs.so").want(0)
			}
			r = r.with("PATH=" + filepath.Dir(tcbPath) + ":" + os.Getenv("PATH"))
			local := strings.NewReplacer("ghcr.io/team/tcb", t.TempDir(), "llvm-10-debug", image.Tag, "llvm-11-debug", image.Tag)
			for _, command := range commands {
				if strings.HasPrefix(command, "tcb build") && !strings.Contains(command, "--packaged") {
					command += " --dry-run"
				}
				t.Log(command)
				r.run("sh", "-c", local.Replace(command)).want(0)
			}
		})
	}
	if total < 10 {
		t.Errorf("found only %d commands", total)
	}
}
