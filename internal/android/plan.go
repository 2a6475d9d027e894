package android

import (
	"context"
	"slices"

	"github.com/tcb-dev/tcb/internal/session"
)

// plan is what lldb_link.py waits for.
type plan struct {
	Socket   string `json:"socket"`
	PID      int    `json:"pid"`
	Launched bool   `json:"launched"`
	// Gated says that the process is a shell that will exec the program, and Fresh that the program has not run yet.
	Gated bool `json:"gated"`
	Fresh bool `json:"fresh"`
	ART   bool `json:"art"`
	// Symbols holds the path of each local binary, with its build id.
	Symbols   map[string]string `json:"symbols"`
	SourceMap []Mapping         `json:"source_map"`
	Breaks    []string          `json:"breaks"`
	Commands  []string          `json:"commands"`
	Batch     bool              `json:"batch"`
	// Own says that the LLDB is the user's, and may have other targets. Scratch is a folder for this session.
	Own     bool   `json:"own"`
	Scratch string `json:"scratch"`
}

// roots are the folders and files in which to look for binaries and sources.
func (d *debugging) roots() ([]string, error) {
	here, err := session.RealPath(".")
	roots := append(slices.Clone(d.Symbols), here)
	for _, push := range d.Pushes {
		if local, err := session.RealPath(push.Local); err == nil {
			roots = append(roots, local)
		}
	}
	return roots, err
}

// makePlan also returns the local files that LLDB will read.
func (d *debugging) makePlan(ctx context.Context, t target, project *project) (p plan, files []string, err error) {
	for _, root := range project.tooLarge {
		d.Display.Note("only the first %d files in %s were searched; name your build folder with --symbols", maxEntries, root)
	}
	binaries, err := d.findSymbols(ctx, t, project)
	if err != nil {
		return p, nil, err
	}
	p = plan{
		PID: t.pid, Launched: t.launched, Fresh: t.program != nil, Gated: t.program != nil && !t.execed, ART: t.art,
		Symbols: map[string]string{}, SourceMap: d.SourceMap, Breaks: d.Breaks, Commands: d.Commands, Batch: d.Batch, Own: d.CommandFile != "",
	}
	for _, b := range binaries {
		p.Symbols[b.path], files = b.BuildID, append(files, b.path)
		units, all := compiledFiles(b.path)
		p.SourceMap = deriveMappings(p.SourceMap, units, project.byName)
		for name := range all {
			if local, ok := locate(name, p.SourceMap); ok {
				files = append(files, local)
			}
		}
	}
	return p, files, nil
}
