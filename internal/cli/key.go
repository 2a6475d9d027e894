package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/build"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/llb"
)

func keyCommand(u *ui.UI) *cobra.Command {
	return productGroup(u, "key",
		"Print the content key of the toolchains listed in tcb.toml, or of the one named by a subcommand; needs no engine or network",
		"Print the content key of %s; needs no engine or network", runKey)
}

func runKey(ctx context.Context, u *ui.UI, job buildJob) error {
	specs, err := build.Specs(ctx, u.Display, job.recipes)
	if err != nil {
		return err
	}
	if !job.json {
		fmt.Fprintln(u.Out, build.Key(specs))
		return nil
	}
	var results []any
	for _, spec := range specs {
		results = append(results, map[string]string{"key": llb.Key(spec), "image": store.Tag(spec)})
	}
	return job.printJSON(u, results)
}
