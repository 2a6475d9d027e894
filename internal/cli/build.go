package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

func buildCommand() *cobra.Command {
	return productGroup("build", "Build %s, and print its tag", runBuild)
}

func runBuild(ctx context.Context, o *buildFlags) error {
	if o.dryRun {
		return o.printPlans(ctx)
	}
	cache, err := sharedCache(o.cache)
	if err != nil {
		return err
	}
	if cache == nil && (o.push || o.cacheOnly) {
		return usage("--push and --cache-only need a cache; name one with --cache, TCB_CACHE or tcb.toml")
	}
	return o.with(ctx, !o.push, func(s store.Store) error {
		s.Shared = cache
		var results []any
		// One after the other, so that each has the builder's memory to itself and finds the steps of those before.
		for _, r := range o.recipes {
			spec, err := r.resolveFor(ctx, s)
			if err != nil {
				return err
			}
			built, err := s.Build(ctx, spec, store.BuildOptions{
				Jobs: o.jobs, NoCache: o.noCache, CacheOnly: o.cacheOnly, Push: o.push, Archive: r.supplier, Digest: r.digest, AcceptLicence: o.acceptLicence,
			})
			if err != nil {
				return err
			}
			if c := built.Cost; c != nil {
				s.Display.Note("compiling took %v of CPU time and at most %s of memory; its critical path is %v, so expect %v on 16 cores and %v on 64",
					seconds(c.CPU), store.Size(c.PeakMemory), seconds(c.CriticalPath), seconds(c.On16), seconds(c.On64))
			}
			if o.push && built.Published != "" {
				s.Display.Note("the cache has it as %s", built.Published)
			}
			if results = append(results, built); !o.json {
				fmt.Println(built.Tag)
			}
		}
		if o.json {
			return o.printResults(results)
		}
		return nil
	})
}

func (o *buildFlags) printPlans(ctx context.Context) error {
	specs, err := o.resolveOffline(ctx)
	var results []any
	for _, spec := range specs {
		files, needs := spec.Files(), spec.Needs()
		var bytes int64
		for i := range files {
			bytes += files[i].Size
			files[i].URL = download.Redact(files[i].URL)
		}
		results = append(results, map[string]any{
			"image": store.Tag(spec), "key": llb.Key(spec), "arch": spec.Arch, "sources": files, "cmake": spec.CMake,
			"expected": map[string]any{"cpu_seconds": needs.CPU.Seconds(), "disk": needs.Disk, "memory_per_job": needs.JobMemory, "download": bytes},
		})
		if !o.json {
			printPlan(spec, bytes)
		}
	}
	if err != nil || !o.json {
		return err
	}
	return o.printResults(results)
}

func seconds(s float64) time.Duration { return time.Duration(s+0.5) * time.Second }

func printPlan(spec toolchains.Spec, bytes int64) {
	files, needs := spec.Files(), spec.Needs()
	fmt.Printf("image: %s\nkey: %s\nplatform: linux/%s\nsources:\n", store.Tag(spec), llb.Key(spec), spec.Arch)
	for _, file := range files {
		fmt.Printf("  %s  %s\n", file.SHA256, file.Name)
	}
	if spec.Kind.FromSource() {
		fmt.Println("cmake:")
		for _, option := range llb.CMakeArgs(spec) {
			fmt.Println(" ", option)
		}
	}
	fmt.Printf("expected cost: about %v of CPU time, %s of disk, at least %s to download", needs.CPU.Round(time.Minute), store.Size(needs.Disk), store.Size(bytes))
	if needs.JobMemory > 0 {
		fmt.Printf(", %s of memory a job", store.Size(needs.JobMemory))
	}
	fmt.Println()
}
