package pass

import (
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/shlex"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/toolchains"
)

// planInClang has clang load the plugins that hook its pipeline. It runs no pass by name.
func planInClang(facts images.Facts, plugins []plugin) (plan, error) {
	for _, m := range []manager{{true, plugins}, {false, plugins}} {
		flags, ok := toolchains.ClangManagerFlags(facts.Major(), m.legacy)
		p := plan{args: flags}
		for _, owner := range plugins {
			// A new-manager plugin may have hooks besides its names, which only a run shows.
			if !ok || m.legacy && !m.of(owner).Hooks || !m.legacy && owner.New == nil {
				continue
			}
			p.entries = append(p.entries, m.of(owner).Entries...)
			for _, path := range owner.libraries() {
				p.args = append(p.args, "-Xclang", "-load", "-Xclang", path)
			}
			if !m.legacy {
				p.args = append(p.args, "-fpass-plugin="+owner.Path)
			}
		}
		if len(p.args) > len(flags) {
			return p, nil
		}
	}
	return plan{}, fmt.Errorf("clang %d would not run this pass: it runs only those that hook its pipeline, with registerPipelineStartEPCallback and its like, or up to clang %d with RegisterStandardPasses; leave out --in clang",
		facts.Major(), toolchains.LastLegacyClang)
}

// frontendArgs returns the -cc1 arguments that clang's driver would run. The driver may fork for
// them, and then no breakpoint in it is hit.
func frontendArgs(ctx context.Context, s *session.Session, args []string) ([]string, error) {
	s.Host.UI.Note("%s", shellescape.QuoteCommand(append([]string{"clang"}, args...)))
	var out strings.Builder
	err := s.Run(ctx, append([]string{images.Clang, "-###"}, args...), nil, &out, &out)
	if err == nil && !strings.Contains(out.String(), ": error: ") {
		for line := range strings.Lines(out.String()) {
			if words, _ := shlex.Split(line); len(words) > 1 && words[1] == "-cc1" {
				return words[1:], nil
			}
		}
	}
	return nil, fmt.Errorf("clang does not take these arguments:\n%s", strings.TrimSpace(out.String()))
}
