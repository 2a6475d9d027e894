package compile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// Some of LLVM's classes have more members without NDEBUG, so their headers must see the setting that LLVM was built with.
// Where the user's setting differs, each header is reached through a wrapper that gives it one setting or the other.

// wrapper takes the condition on which to switch, the lines that switch, and the header.
const wrapper = `#if %s
#pragma push_macro("NDEBUG")
#pragma push_macro("TCB_SWITCHED")
%s#include <assert.h>
#include_next <%s>
#pragma pop_macro("TCB_SWITCHED")
#pragma pop_macro("NDEBUG")
#include <assert.h>
#else
#include_next <%[3]s>
#endif
`

// wrapperFor returns the text that stands in for a header. TCB_SWITCHED is defined while NDEBUG is not as the user set it.
func wrapperFor(header string, assertions, llvmSetting bool) string {
	differs, toLLVMs, toUsers := "!defined(NDEBUG)", "#define NDEBUG 1\n", "#undef NDEBUG\n"
	if assertions {
		differs, toLLVMs, toUsers = "defined(NDEBUG)", toUsers, toLLVMs
	}
	if llvmSetting {
		return fmt.Sprintf(wrapper, differs, toLLVMs+"#define TCB_SWITCHED\n", header)
	}
	return fmt.Sprintf(wrapper, "defined(TCB_SWITCHED)", toUsers+"#undef TCB_SWITCHED\n", header)
}

// followsUser reports whether a header gets the user's setting. tested says that it has a condition on NDEBUG.
//
// With a release LLVM that keeps the checks of cast<>, llvm_unreachable, the containers and the IR classes. The other directories'
// assertions call functions that such an LLVM lacks.
func followsUser(header string, assertions, tested bool) bool {
	switch {
	case header == "llvm/Support/ErrorHandling.h":
		return true
	case assertions:
		return header == "llvm/Support/Debug.h"
	}
	return !tested && slices.Contains([]string{"llvm/ADT", "llvm/IR", "llvm/Support"}, filepath.Dir(header))
}

// wrapperRevision must be raised when followsUser changes.
const wrapperRevision = 1

var wrapperName = "ndebug-" + memo.Digest(wrapperFor("", true, true), wrapperFor("", false, false), wrapperRevision)

func wrapperDir() string { return memo.ToolDir(wrapperName) }

// makeWrappers provides wrapperDir.
func (c *Compiler) makeWrappers(ctx context.Context) error {
	_, err := c.Memo.Tool(ctx, wrapperName, func(maker *session.Session, tool memo.Tool) error {
		var counts strings.Builder
		count := `grep -RcE --include='*.h' '^\s*#\s*(if|elif).*\bNDEBUG\b' $(ls -d llvm clang 2>/dev/null); [ $? -le 1 ]`
		if err := maker.Call(ctx, session.Command{Args: []string{"sh", "-c", count}, Dir: images.Prefix + "/include", Stdout: &counts}); err != nil {
			return Explain(err, "cannot list LLVM's headers")
		}
		assertions := c.facts().Assertions
		for line := range strings.Lines(counts.String()) {
			header, tests, _ := strings.Cut(strings.TrimSpace(line), ":")
			path := filepath.Join(tool.HostDir, header)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return err
			}
			if err := os.WriteFile(path, []byte(wrapperFor(header, assertions, !followsUser(header, assertions, tests != "0"))), 0o644); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}
