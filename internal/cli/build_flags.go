package cli

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tcb-dev/tcb/internal/config"
	"github.com/tcb-dev/tcb/toolchains"
)

// buildFlags are the flags of `build`, which `key` takes too.
type buildFlags struct {
	// recipes are pinned before the command runs. whole says that they are all of tcb.toml's.
	recipes []*recipe
	whole   bool

	builderFlags
	platform, cache             string
	noCache, cacheOnly, push    bool
	dryRun, json, acceptLicence bool
}

// products are what `build` and `key` have a command for.
var products = []struct {
	product toolchains.Product
	what    string
	// examples are arguments.
	examples []string
	bind     func(*recipe, *cobra.Command)
}{
	{toolchains.LLVM, "an LLVM toolchain", []string{"--version 10 --debug", "--version 14 --packaged", "--debug --source ~/llvm-project --targets X86,AArch64"}, (*recipe).bindLLVM},
	{toolchains.LLDB, "an LLDB for Android devices", []string{"--packaged", "--version 19"}, (*recipe).bindLLDB},
	{toolchains.Server, "an image of an NDK's lldb-servers", []string{"--ndk r28c --accept-license", "--ndk android-ndk-r27d-linux.zip"}, (*recipe).bindServer},
}

// productGroup makes a command for all that tcb.toml names, and under it one for each product. short has a %s for what is meant.
func productGroup(name, short string, run func(context.Context, *buildFlags) error) *cobra.Command {
	o := &buildFlags{}
	parent := group(name, fmt.Sprintf(short, "the toolchains of tcb.toml, or another"))
	parent.Example = fmt.Sprintf("  tcb %s\n  tcb %[1]s llvm --version 14 --packaged", name)
	parent.RunE = func(cmd *cobra.Command, _ []string) error {
		file, err := config.Find()
		if o.recipes, o.whole = recipes(file), true; err != nil {
			return err
		} else if len(o.recipes) == 0 {
			return usage("no tcb.toml here or above names a toolchain; write one with tcb init, or say which, as in: tcb %s llvm --version 14 --packaged", name)
		}
		return o.run(cmd.Context(), run)
	}
	o.bind(parent)
	for _, p := range products {
		asked := &recipe{request: toolchains.Request{Product: p.product}}
		prefix := fmt.Sprintf("  tcb %s %s ", name, p.product)
		cmd := &cobra.Command{Use: string(p.product), Short: fmt.Sprintf(short, p.what), Example: prefix + strings.Join(p.examples, "\n"+prefix), Args: cobra.NoArgs}
		cmd.RunE = func(cmd *cobra.Command, _ []string) error {
			if o.recipes = []*recipe{asked}; firstGiven(cmd.LocalFlags()) == "" {
				file, err := config.Find()
				if err != nil {
					return err
				}
				o.recipes[0] = cmp.Or(recipeFor(file, p.product), asked)
			}
			return o.run(cmd.Context(), run)
		}
		p.bind(asked, cmd)
		parent.AddCommand(cmd)
	}
	return parent
}

// firstGiven names one of the flags that is on the command line, if any is.
func firstGiven(flags *pflag.FlagSet) (name string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = cmp.Or(name, flag.Name)
		}
	})
	return name
}

func (o *buildFlags) bind(cmd *cobra.Command) {
	o.builderFlags.bind(cmd)
	f := cmd.PersistentFlags()
	f.StringVar(&o.platform, "platform", "", "linux/amd64 or linux/arm64 (default: the builder's own)")
	f.StringVar(&o.cache, "cache", "", cacheUsage)
	f.BoolVar(&o.push, "push", false, "publish the image to the cache, unless it is there")
	f.BoolVar(&o.cacheOnly, "cache-only", false, "fail if neither the engine nor the cache has the image")
	f.BoolVar(&o.noCache, "no-cache", false, "build again from nothing, even if the image exists")
	f.BoolVar(&o.dryRun, "dry-run", false, "print the sources, the options and the expected cost, and build nothing")
	f.BoolVar(&o.json, "json", false, "print the result as JSON")
	f.BoolVar(&o.acceptLicence, "accept-license", false, "accept the Android SDK License Agreement, "+toolchains.NDKLicence+", and so allow the download of an NDK")
	completeWith(cmd, "platform", "linux/amd64", "linux/arm64")
	cmd.MarkFlagsMutuallyExclusive("no-cache", "cache-only")
}

// run checks the flags and pins the recipes first.
func (o *buildFlags) run(ctx context.Context, command func(context.Context, *buildFlags) error) error {
	if err := o.check(); err != nil {
		return err
	}
	for _, r := range o.recipes {
		r.request.Arch = o.platform
		if err := r.pin(ctx); err != nil {
			return err
		}
	}
	return command(ctx, o)
}

// resolveOffline takes the engine's architecture if an engine answers at once, and otherwise the host's.
func (o *buildFlags) resolveOffline(ctx context.Context) ([]toolchains.Spec, error) {
	arch := runtime.GOARCH
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if eng, err := connect(ctx); err == nil {
		defer eng.Close()
		if info, err := eng.Info(); err == nil {
			arch = info.Arch
		}
	}
	specs := make([]toolchains.Spec, len(o.recipes))
	for i, r := range o.recipes {
		var err error
		if specs[i], err = r.resolve(arch); err != nil {
			return nil, err
		}
	}
	return specs, nil
}

// printResults prints one product's result as an object, and those for tcb.toml as a list.
func (o *buildFlags) printResults(results []any) error {
	if o.whole {
		return printJSON(results)
	}
	return printJSON(results[0])
}
