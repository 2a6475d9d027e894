package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/build"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// buildFlags are the flags of `build`. `key` takes them too, so that one command line serves both.
type buildFlags struct {
	project.BuildFlags
	dryRun, json bool
}

// buildJob is a parsed `build` or `key` command.
type buildJob struct {
	buildFlags
	project *project.Project
	recipes []project.Pinned
	// listed says that the recipes are all those of tcb.toml, and not one that a subcommand named.
	listed bool
}

// products are the subcommands of `build` and `key`.
var products = []struct {
	product toolchains.Product
	what    string
	// examples are arguments.
	examples []string
	bind     func(*cobra.Command, *project.Recipe)
}{
	{toolchains.LLVM, "an LLVM toolchain", []string{"--version 10 --debug", "--version 14 --packaged", "--debug --source ~/llvm-project --targets X86,AArch64"}, bindLLVM},
	{toolchains.LLDB, "an LLDB for Android devices", []string{"--packaged", "--version 19"}, bindLLDB},
	{toolchains.Server, "an image of an NDK's lldb-servers", []string{"--ndk r28c --accept-license", "--ndk android-ndk-r27d-linux.zip"}, bindServer},
}

// productGroup makes a command for the toolchains in tcb.toml, with a subcommand for each product.
// productShort is the subcommands' description, with a %s for the product.
func productGroup(u *ui.UI, name, short, productShort string, run func(context.Context, *ui.UI, buildJob) error) *cobra.Command {
	var o buildFlags
	start := func(ctx context.Context, p *project.Project, recipes []project.Recipe, listed bool) error {
		if err := o.Check(); err != nil {
			return err
		}
		u.SetMode(o.Progress)
		pinned, err := build.Pin(ctx, u.Display, recipes, o.Platform)
		if err != nil {
			return err
		}
		return run(ctx, u, buildJob{o, p, pinned, listed})
	}
	parent := group(u, name, short)
	parent.Example = fmt.Sprintf("  tcb %s\n  tcb %[1]s llvm --version 14 --packaged", name)
	parent.RunE = inProject(func(cmd *cobra.Command, p *project.Project, _ []string) error {
		recipes, err := p.Recipes()
		if err != nil {
			return err
		}
		if len(recipes) == 0 {
			return usage("no tcb.toml here or above names a toolchain; write one with tcb init, or give a subcommand, as in: tcb %s llvm --version 14 --packaged", name)
		}
		return start(cmd.Context(), p, recipes, true)
	})
	o.bind(parent)
	for _, product := range products {
		flags := project.Recipe{Request: toolchains.Request{Product: product.product}}
		prefix := fmt.Sprintf("  tcb %s %s ", name, product.product)
		cmd := &cobra.Command{
			Use:     string(product.product),
			Short:   fmt.Sprintf(productShort, product.what),
			Example: prefix + strings.Join(product.examples, "\n"+prefix),
			Args:    cobra.NoArgs,
			RunE: inProject(func(cmd *cobra.Command, p *project.Project, _ []string) error {
				recipe, err := p.Recipe(flags, firstGiven(cmd.LocalFlags()) != "")
				if err != nil {
					return err
				}
				return start(cmd.Context(), p, []project.Recipe{recipe}, false)
			}),
		}
		product.bind(cmd, &flags)
		parent.AddCommand(cmd)
	}
	return parent
}

func (o *buildFlags) bind(cmd *cobra.Command) {
	bindBuilder(cmd, &o.BuilderFlags)
	f := cmd.PersistentFlags()
	f.StringVar(&o.Platform, "platform", "", "linux/amd64 or linux/arm64 (default: the builder's platform)")
	f.StringVar(&o.Cache, "cache", "", cacheUsage)
	f.BoolVar(&o.Push, "push", false, "publish the image to the cache, unless it is already there")
	f.BoolVar(&o.CacheOnly, "cache-only", false, "fail if neither the engine nor the cache has the image")
	f.BoolVar(&o.NoCache, "no-cache", false, "build from scratch, even if the image exists")
	f.BoolVar(&o.dryRun, "dry-run", false, "print the sources, the options and the expected cost, and build nothing")
	f.BoolVar(&o.json, "json", false, "print the result as JSON")
	f.BoolVar(&o.AcceptLicence, "accept-license", false, "accept the Android SDK License Agreement, "+toolchains.NDKLicence+", which allows tcb to download an NDK")
	completeWith(cmd, "platform", "linux/amd64", "linux/arm64")
	cmd.MarkFlagsMutuallyExclusive("no-cache", "cache-only")
}

func bindBuilder(cmd *cobra.Command, o *project.BuilderFlags) {
	f := cmd.PersistentFlags()
	f.IntVarP(&o.Jobs, "jobs", "j", 0, "number of compile jobs (default: as many as the builder's cores and memory allow)")
	f.StringVar(&o.Progress, "progress", "auto", "how to show progress: auto, tty, plain or quiet")
	f.StringVar(&o.Builder, "builder", "", "build on the buildkitd at this `address`: unix, tcp, ssh, docker-container or kube-pod (default: TCB_BUILDER, or the engine)")
	f.StringVar(&o.BuilderTLS, "builder-tls", "", "`directory` with ca.pem, cert.pem and key.pem for a tcp builder (default: TCB_BUILDER_TLS)")
	completeWith(cmd, "progress", ui.Modes...)
}

// printJSON prints a list for the toolchains of tcb.toml, and a single object for a subcommand.
func (job buildJob) printJSON(u *ui.UI, results []any) error {
	if job.listed {
		return u.JSON(results)
	}
	return u.JSON(results[0])
}
