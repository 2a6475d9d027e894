package cli

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/toolchains"
)

// bindSource binds the flags that choose a major from the catalogue, or another source. first is the oldest major on offer.
func bindSource(cmd *cobra.Command, r *project.Recipe, first, usual int) {
	var majors []string
	for _, release := range toolchains.Releases {
		if release.Major >= first {
			majors = append(majors, strconv.Itoa(release.Major))
		}
	}
	f := cmd.Flags()
	f.StringVar(&r.Request.Version, "version", "", fmt.Sprintf("`major` version, from %s to %s (default %d)", majors[0], majors[len(majors)-1], usual))
	f.StringVar(&r.Source, "source", "", "build this `checkout`, tarball or URL instead of the pinned release")
	f.StringVar(&r.SHA256, "sha256", "", "expected `checksum` of the --source tarball")
	completeWith(cmd, "version", majors...)
}

func bindLLVM(cmd *cobra.Command, r *project.Recipe) {
	bindSource(cmd, r, 0, toolchains.DefaultMajor)
	f := cmd.Flags()
	f.BoolVar(&r.Debug, "debug", false, "build from source with debug info and sources (default: an optimised build)")
	f.BoolVar(&r.Packaged, "packaged", false, "use Debian's binaries, which is quick, but opt has no debug info")
	f.StringVar(&r.Prefix, "prefix", "", "pack the LLVM that is installed in this `directory`")
	f.StringSliceVar(&r.Request.Targets, "targets", nil, "LLVM `targets` to build, host or all (default: the engine's architecture)")
	f.StringVar(&r.Request.ABIChecks, "abi-checks", "", "turn LLVM's ABI-breaking checks `on` or off (default off)")
	f.StringArrayVar(&r.Request.CMake, "cmake", nil, "CMake option, as `NAME=VALUE`; repeatable")
	f.StringSliceVar(&r.Request.With, "with", nil, "also build `clang`")
	f.StringSliceVar(&r.Apt, "apt", nil, "add this Debian `package` to the image, and pin it in tcb.lock; repeatable")
	completeWith(cmd, "abi-checks", "on", "off")
	completeWith(cmd, "with", "clang")
	_ = cmd.MarkFlagDirname("prefix")
}

func bindLLDB(cmd *cobra.Command, r *project.Recipe) {
	bindSource(cmd, r, toolchains.FirstLLDB, toolchains.DefaultLLDB)
	cmd.Flags().BoolVar(&r.Packaged, "packaged", false, "use Debian's binaries, which takes about a minute")
}

const ndkUsage = "`NDK` to use: a release such as r28c, a directory or a zip (default: TCB_NDK, tcb.toml, or the installed NDK)"

func bindServer(cmd *cobra.Command, r *project.Recipe) {
	cmd.Flags().StringVar(&r.Request.Version, "ndk", "", ndkUsage)
}
