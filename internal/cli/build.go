package cli

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

func buildCommand() *cobra.Command {
	return group("build", "Build a toolchain image", productCommands("build", "Build %s, and print its tag", runBuild)...)
}

func runBuild(ctx context.Context, o *buildFlags) error {
	if o.dryRun {
		spec, err := o.resolveOffline(ctx)
		if err != nil {
			return err
		}
		return printPlan(spec, o.json)
	}
	supplier, err := o.pin(ctx)
	if err != nil {
		return err
	}
	return withStore(ctx, o.progress, func(s store.Store) error {
		// A socket is nearly always this machine's own engine, and asking it takes longer than finding the image.
		spec, err := o.resolve(runtime.GOARCH)
		if err != nil {
			return err
		}
		if _, err := s.Engine.Image(ctx, store.Tag(spec)); err != nil || !s.Engine.Local() {
			info, err := s.Engine.Info()
			if err != nil {
				return err
			}
			if spec, err = o.resolve(info.Arch); err != nil {
				return err
			}
		}
		built, err := s.Build(ctx, spec, store.BuildOptions{Jobs: o.jobs, NoCache: o.noCache, Archive: supplier, AcceptLicence: o.acceptLicence})
		if err != nil {
			return err
		}
		if c := built.Cost; c != nil {
			s.Display.Note("compiling took %v of CPU time and at most %s of memory; its critical path is %v, so expect %v on 16 cores and %v on 64",
				seconds(c.CPU), store.Size(c.PeakMemory), seconds(c.CriticalPath), seconds(c.On16), seconds(c.On64))
		}
		if o.json {
			return printJSON(built)
		}
		fmt.Println(built.Tag)
		return nil
	})
}

func seconds(s float64) time.Duration { return time.Duration(s+0.5) * time.Second }

func printPlan(spec toolchains.Spec, asJSON bool) error {
	files, needs := spec.Files(), spec.Needs()
	var bytes int64
	for i := range files {
		bytes += files[i].Size
		files[i].URL = download.Redact(files[i].URL)
	}
	if asJSON {
		return printJSON(map[string]any{
			"image": store.Tag(spec), "key": llb.Key(spec), "arch": spec.Arch, "sources": files, "cmake": spec.CMake,
			"expected": map[string]any{"cpu_seconds": needs.CPU.Seconds(), "disk": needs.Disk, "memory_per_job": needs.JobMemory, "download": bytes},
		})
	}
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
	return nil
}
