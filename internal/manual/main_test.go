package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/cobra"
)

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestReferenceIsCurrent(t *testing.T) {
	var text strings.Builder
	if reference(&text, commands()); text.String() != read(t, "docs/commands.md") {
		t.Error("docs/commands.md is out of date; run: make manual")
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	walk(commands(), func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			words, _ := shlex.Split(line)
			if words[0] != "tcb" {
				continue
			}
			found, args, err := commands().Find(words[1:])
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err != nil || found.HasSubCommands() && found.Flags().NArg() > 0 {
				t.Errorf("%s: %v", line, err)
			}
		}
	})
}

func TestListedErrorsExist(t *testing.T) {
	var source strings.Builder
	err := fs.WalkDir(os.DirFS("../.."), ".", func(name string, _ fs.DirEntry, err error) error {
		if regexp.MustCompile(`^(cmd|images|internal|llb|toolchains)/.*\.(go|py|sh)$`).MatchString(name) && !strings.HasSuffix(name, "_test.go") {
			source.WriteString(read(t, name))
		}
		return err
	})
	rows := regexp.MustCompile(`(?m)^\| (`+"`.*?`"+`) \|`).FindAllStringSubmatch(read(t, "docs/errors.md"), -1)
	if err != nil || len(rows) == 0 {
		t.Fatal("no errors are listed", err)
	}
	for _, row := range rows {
		for _, part := range regexp.MustCompile("`, `|`|…").Split(row[1], -1) {
			if !strings.Contains(source.String(), strings.TrimSpace(part)) {
				t.Errorf("no message has %q", part)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	asAnchors := strings.NewReplacer(" ", "-", "'", "", ",", "")
	pages, _ := fs.Glob(os.DirFS("../.."), "docs/*.md")
	for _, page := range append(pages, "README.md", "CONTRIBUTING.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat("../../" + target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !strings.Contains(asAnchors.Replace(strings.ToLower(read(t, target))), "#-"+link[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}
