package android

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tcb-dev/tcb/internal/project"
)

// roots returns the real paths of the directories and files in which to look for binaries and sources.
func (d *debugging) roots() []string {
	roots := append(slices.Clone(d.Symbols), d.Session.Dir)
	for _, push := range d.Pushes {
		if local, err := filepath.EvalSymlinks(push.Local); err == nil {
			roots = append(roots, local)
		}
	}
	return roots
}

// makePlan also returns the local files that LLDB will read.
func (d *debugging) makePlan(ctx context.Context, t target, index *fileIndex) (p plan, files []string, err error) {
	for _, root := range index.tooLarge {
		d.ui.Note("only the first %d files in %s were searched; name your build directory with --symbols", maxEntries, root)
	}
	binaries, err := d.findSymbols(ctx, t, index)
	if err != nil {
		return p, nil, err
	}
	p = plan{
		PID: t.pid, Launched: t.launched, Fresh: t.program != nil, Gated: t.program != nil && !t.execed, ART: t.art,
		Symbols: map[string]string{}, SourceMap: append([]project.Mapping{}, d.SourceMap...), Breaks: d.Breaks, Commands: append([]string{}, d.Commands...),
		Batch: d.Batch, Own: d.CommandFile != "",
	}
	for _, b := range binaries {
		p.Symbols[b.path], files = b.BuildID, append(files, b.path)
		units, all := compiledFiles(b.path)
		p.SourceMap = deriveMappings(p.SourceMap, units, index.byName)
		for name := range all {
			if local, ok := locate(name, p.SourceMap); ok {
				files = append(files, local)
			}
		}
	}
	return p, files, nil
}
