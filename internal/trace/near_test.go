package trace

import (
	"strings"
	"testing"
)

func TestNear(t *testing.T) {
	functions := []string{"clang::ParseAST", "clang::Parser::ParseDeclarator", "clang::Sema::ActOnIfStmt", "clang::Sema::ActOnDoStmt", "demo::leaf", "main"}
	for name, want := range map[string]string{
		"parseast":            "clang::ParseAST",
		"Parser::ActOnIfStmt": "clang::Sema::ActOnIfStmt clang::Sema::ActOnDoStmt",
		"lef":                 "demo::leaf",
		"unrelated":           "",
	} {
		if got := strings.Join(near(name, functions), " "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
