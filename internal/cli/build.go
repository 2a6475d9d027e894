package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/build"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

func buildCommand(u *ui.UI) *cobra.Command {
	return productGroup(u, "build",
		"Build the toolchains listed in tcb.toml, or the one named by a subcommand, and print each image's tag",
		"Build %s and print the image's tag", runBuild)
}

func runBuild(ctx context.Context, u *ui.UI, job buildJob) error {
	if job.dryRun {
		return printPlans(ctx, u, job)
	}
	request, err := job.project.Build(job.BuildFlags)
	if err != nil {
		return err
	}
	var results []any
	err = build.Run(ctx, u.Display, job.recipes, request, func(built store.Built) {
		results = append(results, built)
		if !job.json {
			fmt.Fprintln(u.Out, built.Tag)
		}
	})
	if err != nil || !job.json {
		return err
	}
	return job.printJSON(u, results)
}

func printPlans(ctx context.Context, u *ui.UI, job buildJob) error {
	specs, err := build.Specs(ctx, u.Display, job.recipes)
	var results []any
	for _, spec := range specs {
		plan := build.PlanFor(spec)
		results = append(results, plan)
		if !job.json {
			plan.Print(u.Out)
		}
	}
	if err != nil || !job.json {
		return err
	}
	return job.printJSON(u, results)
}
