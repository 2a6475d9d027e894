package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/llb"
)

func keyCommand() *cobra.Command {
	return productGroup("key", "Print the content key of %s; needs no engine and no network", runKey)
}

func runKey(ctx context.Context, o *buildFlags) error {
	specs, err := o.resolveOffline(ctx)
	if err != nil {
		return err
	}
	var results []any
	var keys []string
	for _, spec := range specs {
		keys = append(keys, llb.Key(spec))
		results = append(results, map[string]string{"key": llb.Key(spec), "image": store.Tag(spec)})
	}
	switch {
	case o.json:
		return o.printResults(results)
	case len(keys) > 1:
		// A CI system's cache takes one word.
		fmt.Printf("%x\n", sha256.Sum256([]byte(strings.Join(keys, " "))))
	default:
		fmt.Println(keys[0])
	}
	return nil
}
