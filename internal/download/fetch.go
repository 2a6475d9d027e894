package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrUnavailable says that no address supplied a file.
var ErrUnavailable = errors.New("cannot download")

// Request names a file and the addresses that may have it, best first.
type Request struct {
	Name, SHA256 string
	URLs         []string
	// LastResort, if set, is asked only after every one of URLs has been ruled out, and for one file at a time.
	LastResort string
}

// Fetcher downloads files into a cache. It remembers which hosts fail, so use one Fetcher for all the files of a command.
// Its methods may be called concurrently.
type Fetcher struct {
	Cache Cache
	// Client defaults to http.DefaultClient, which honours the proxy variables.
	Client *http.Client
	// Progress gets the size of each block that arrives, and Waiting a line on each long pause. Both may be nil.
	Progress func(bytes int)
	Waiting  func(message string)

	// second is the unit of every pause and timeout. Tests shorten it.
	second     time.Duration
	hosts      hosts
	lastResort sync.Mutex
	announced  sync.Map
}

// Fetch puts a file in the cache, from the first address that has it.
func (f *Fetcher) Fetch(ctx context.Context, req Request) error {
	return f.Cache.fill(ctx, req.SHA256, func(part string) error {
		failures, err := f.fetchFromAny(ctx, req.URLs, part, req.SHA256)
		if errors.Is(err, ErrUnavailable) && req.LastResort != "" {
			f.lastResort.Lock()
			defer f.lastResort.Unlock()
			var more []string
			more, err = f.fetchFromAny(ctx, []string{req.LastResort}, part, req.SHA256)
			failures = append(failures, more...)
		}
		if errors.Is(err, ErrUnavailable) {
			return fmt.Errorf("%w %s%s", err, req.Name, strings.Join(failures, ""))
		}
		return err
	})
}

func (f *Fetcher) seconds(n float64) time.Duration {
	return time.Duration(n * float64(cmp.Or(f.second, time.Second)))
}

// fetchFromAny tries the addresses until one supplies the file or all are ruled out. It passes over a host that needs a pause,
// and comes back to it if no other has the file. failures has a line for each address that was ruled out.
func (f *Fetcher) fetchFromAny(ctx context.Context, addresses []string, part, sha string) (failures []string, err error) {
	// A mirror that stalls is left sooner if there is another one to ask.
	stall := f.seconds(60)
	if len(addresses) > 1 {
		stall = f.seconds(20)
	}
	addresses = slices.Clone(addresses)
	for len(addresses) > 0 {
		i, host := f.hosts.next(addresses)
		address, err := addresses[i], host.err
		if !host.givenUp {
			if pause := time.Until(host.notBefore); pause > 0 {
				if err := f.wait(ctx, pause, address, host); err != nil {
					return nil, err
				}
				continue
			}
			err = f.fetchFrom(ctx, address, part, sha, stall)
			// No other address helps if the file cannot be written.
			if err == nil || ctx.Err() != nil || errors.As(err, new(*fs.PathError)) {
				return nil, cmp.Or(ctx.Err(), err)
			}
			if errors.As(err, new(hostFault)) {
				continue
			}
		}
		failures = append(failures, fmt.Sprintf("\n  %s: %v", Redact(address), err))
		addresses = slices.Delete(addresses, i, i+1)
	}
	return failures, ErrUnavailable
}

func (f *Fetcher) wait(ctx context.Context, pause time.Duration, address string, host hostState) error {
	if f.Waiting != nil && pause > f.seconds(5) {
		// Several files may wait for the same pause.
		if _, seen := f.announced.LoadOrStore(host.notBefore, true); !seen {
			f.Waiting(fmt.Sprintf("%s: %v; trying again in %v", hostOf(address), host.err, pause.Round(time.Second)))
		}
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// fetchFrom resumes from one address for as long as each attempt brings new bytes, and records how its host behaved.
func (f *Fetcher) fetchFrom(ctx context.Context, address, part, sha string, stall time.Duration) error {
	inherited, furthest := size(part) > 0, size(part)
	for {
		started := time.Now()
		err := f.resume(ctx, address, part, stall)
		if err == nil {
			err = verify(part, sha)
		}
		fault, hostFailed := errors.AsType[hostFault](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errMismatch) && inherited:
			// The first bytes came from an earlier attempt, and may have been the wrong ones.
			inherited, furthest = false, 0
		case hostFailed && size(part) > furthest:
			furthest = size(part)
		case hostFailed:
			f.hosts.failed(address, fault, started, f.seconds(1))
			return err
		default:
			f.hosts.answered(address)
			return err
		}
	}
}

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
