package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/llb"
)

func keyCommand() *cobra.Command {
	var o buildFlags
	llvm := &cobra.Command{
		Use:     "llvm",
		Short:   "Print the content key of an LLVM toolchain; needs no engine and no network",
		Example: "  tcb key llvm --version 10 --debug",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			spec, err := o.resolveOffline(cmd.Context())
			if err != nil {
				return err
			}
			if o.json {
				return printJSON(map[string]string{"key": llb.Key(spec), "image": store.Tag(spec)})
			}
			fmt.Println(llb.Key(spec))
			return nil
		},
	}
	o.bind(llvm)
	return group("key", "Print the content key for the arguments of a build", llvm)
}
