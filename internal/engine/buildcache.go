package engine

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/moby/buildkit/client"
)

// BuildRecord is an entry in the cache of the engine's builder.
type BuildRecord struct {
	// Folder is set for a cache mount, and InImage for a layer of an image that the engine has.
	Folder, InImage bool
	// Uses counts the builds that have finished with the record, and InUse says that a running build holds it.
	Uses  int
	InUse bool
	// Source is the name of the client's folder that the record holds, if it holds one. Such a record has another ID while a build uses it.
	Source string
}

// BuildRecords returns, by ID, the builder's records whose description matches.
func (e *Engine) BuildRecords(ctx context.Context, own *regexp.Regexp) (map[string]BuildRecord, error) {
	if errors.Is(e.CanBuild(), ErrNoBuilder) {
		return nil, nil
	}
	builder, err := e.Builder().dial(ctx)
	if err != nil {
		return nil, err
	}
	defer builder.Close()
	usage, err := builder.DiskUsage(ctx)
	records := map[string]BuildRecord{}
	for _, u := range usage {
		if own.MatchString(u.Description) {
			record := BuildRecord{Folder: u.RecordType == client.UsageRecordTypeCacheMount, InImage: u.Shared, Uses: u.UsageCount, InUse: u.InUse}
			if name, ok := strings.CutPrefix(u.Description, "local source for "); ok {
				record.Source = name
			}
			records[u.ID] = record
		}
	}
	return records, err
}

// PruneBuildRecords removes the given records, except those in use, and returns the number and size of those removed.
func (e *Engine) PruneBuildRecords(ctx context.Context, ids []string) (records int, size int64, err error) {
	if len(ids) == 0 {
		// BuildKit would take an empty filter to mean every record.
		return 0, 0, nil
	}
	builder, err := e.Builder().dial(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer builder.Close()
	var filter []string
	for _, id := range ids {
		filter = append(filter, "id=="+id)
	}
	pruned, done := make(chan client.UsageInfo), make(chan struct{})
	go func() {
		defer close(done)
		for record := range pruned {
			records++
			size += record.Size
		}
	}()
	err = builder.Prune(ctx, pruned, client.WithFilter(filter), client.PruneAll)
	close(pruned)
	<-done
	return records, size, err
}
