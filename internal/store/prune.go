package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tcb-dev/tcb/internal/workdir"
	"github.com/tcb-dev/tcb/llb"
)

// Prune removes what tcb can make again, and reports each part. If all is set, it removes the toolchains too.
func (s Store) Prune(ctx context.Context, all bool, report func(string)) error {
	containers, err := s.Engine.PruneContainers(ctx)
	if err != nil {
		return err
	}
	if containers > 0 {
		report(fmt.Sprintf("%d stopped sessions", containers))
	}
	volumes, err := s.Engine.PruneVolumes(ctx)
	if err != nil {
		return err
	}
	for _, name := range volumes {
		report("the volume " + name)
	}
	if all {
		list, err := s.Engine.Images(ctx)
		if err == nil {
			err = s.Remove(ctx, list, report)
		}
		if err != nil {
			return err
		}
	}
	done := s.Display.Wait("prune the builder's cache")
	records, err := s.Engine.BuildRecords(ctx, llb.Record)
	done()
	if err == nil {
		err = s.pruneRecords(ctx, slices.Collect(maps.Keys(records)), report)
	}
	if err != nil {
		return fmt.Errorf("cannot prune the builder's cache: %w", err)
	}
	if err := s.empty(report, workdir.Downloads, workdir.Sources, workdir.Logs, workdir.Builds); err != nil {
		return err
	}
	idle, err := s.Work.IfNoSessions(func() error { return s.empty(report, workdir.Unpacked, workdir.Sessions) })
	if !idle {
		s.Display.Note("kept %s and %s, since a session is running", s.Work.Path(workdir.Sessions), s.Work.Path(workdir.Unpacked))
	}
	return err
}

func (s Store) empty(report func(string), folders ...string) error {
	for _, folder := range folders {
		dir := s.Work.Path(folder)
		done := s.Display.Wait("empty " + dir)
		size, err := s.Work.Empty(folder)
		done()
		if err != nil {
			return err
		}
		if size > 0 {
			report(fmt.Sprintf("%s (%s)", dir, Size(size)))
		}
	}
	return nil
}
