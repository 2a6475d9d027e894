package compile

import (
	"strings"
	"testing"
)

func TestAdvice(t *testing.T) {
	for messages, name := range map[string]string{
		"a.cpp:4:10: \x1b[0;1;31mfatal error: \x1b[0m\x1b[1m'z3.h' file not found\x1b[0m": "z3.h",
		"ld.lld-16: error: unable to find library -lgmp\n":                                "-lgmp",
		"/bin/sh: 1: xxd: not found\n":                                                    "xxd",
		"/bin/bash: line 1: flex: command not found\n":                                    "flex",
		"make: bison: No such file or directory\n":                                        "bison",
		"  Could NOT find Boost (missing: Boost_INCLUDE_DIR)":                             "Boost",
		"  Could not find XXD using the following names: xxd":                             "XXD",
		"  Could not find a package configuration file provided by\n  \"Z3\" with any":    "Z3",
		"--   Package 'z3', required by 'virtual:world', not found":                       "z3",
		"--   No package 'z3' found":                                                      "z3",
		"ModuleNotFoundError: No module named 'jinja2'":                                   "jinja2",
		"a.cpp:1:10: fatal error: 'llvm/IR/CallSite.h' file not found":                    "",
		"a.cpp:3:1: error: unknown type name 'in'":                                        "",
		"make: *** No rule to make target 'a.o', needed by 'a.so'.  Stop.":                "",
	} {
		advice := Advice(messages)
		if name == "" && advice != "" || name != "" && !strings.HasPrefix(advice, "\nif "+name+" comes from a Debian package") {
			t.Errorf("%q: got %q, want advice on %q", messages, advice, name)
		}
	}
}
