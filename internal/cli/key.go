package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/llb"
)

func keyCommand() *cobra.Command {
	commands := productCommands("key", "Print the content key of %s; needs no engine and no network", runKey)
	return group("key", "Print the content key for the arguments of a build", commands...)
}

func runKey(ctx context.Context, o *buildFlags) error {
	spec, err := o.resolveOffline(ctx)
	if err != nil {
		return err
	}
	if o.json {
		return printJSON(map[string]string{"key": llb.Key(spec), "image": store.Tag(spec)})
	}
	fmt.Println(llb.Key(spec))
	return nil
}
