package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/sbom"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/llb"
)

func inspectCommand(u *ui.UI) *cobra.Command {
	var asJSON, asSBOM bool
	cmd := &cobra.Command{
		Use:               "inspect IMAGE",
		Short:             "Show a toolchain's manifest",
		Example:           "  tcb inspect llvm-10-debug --json",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeToolchain(u),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withStore(cmd.Context(), u, func(s store.Store) error {
				switch image, err := newest(cmd.Context(), s, args[0]); {
				case err != nil:
					return err
				case asSBOM:
					return sbom.Write(u.Out, image, time.Unix(llb.Epoch, 0))
				case asJSON:
					return u.JSON(image)
				default:
					return printImage(u, image)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the whole manifest as JSON")
	cmd.Flags().BoolVar(&asSBOM, "sbom", false, "print every package and source with its digest, as SPDX JSON")
	return cmd
}

func newest(ctx context.Context, s store.Store, name string) (images.Image, error) {
	found, err := s.Find(ctx, name)
	if err != nil {
		return images.Image{}, err
	}
	if len(found) > 1 {
		s.Display.Note("%d images match %s; using the newest", len(found), name)
	}
	return found[0], nil
}

func printImage(u *ui.UI, image images.Image) error {
	m := image.Manifest
	rows := [][2]any{
		{"image", image.Tag}, {"key", m.Key}, {"kind", m.Kind}, {"arch", m.Arch}, {"size", store.Size(image.Size)}, {"llvm_version", m.LLVMVersion},
	}
	if m.Content != "" {
		rows = append(rows, [2]any{"content", m.Content})
	}
	if m.Product == images.LLVM {
		rows = append(rows, [][2]any{
			{"debug_info", m.DebugInfo}, {"assertions", m.Assertions}, {"abi_breaking_checks", m.ABIBreakingChecks}, {"rtti", m.RTTI},
			{"cxx_standard", m.CXXStandard}, {"cxx_library", m.CXXLibrary}, {"cxx_flags", strings.Join(m.CXXFlags, " ")}, {"legacy_passes", m.LegacyPasses},
		}...)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Features)) {
		rows = append(rows, [2]any{name, m.Features[name]})
	}
	if m.Product == images.Server {
		rows = append(rows, [2]any{"ndk", m.NDK})
		for _, arch := range slices.Sorted(maps.Keys(m.Servers)) {
			rows = append(rows, [2]any{arch, "build id " + m.Servers[arch].BuildID})
		}
	} else {
		rows = append(rows, [][2]any{{"targets", strings.Join(m.Targets, " ")}, {"tools", strings.Join(m.Tools, " ")}}...)
	}
	if m.BorrowedClang != "" {
		rows = append(rows, [2]any{"borrowed_clang", m.BorrowedClang})
	}
	if len(m.Apt) > 0 {
		rows = append(rows, [2]any{"apt", strings.Join(m.Apt, " ")})
	}
	table := tabwriter.NewWriter(u.Out, 0, 0, 2, ' ', 0)
	for _, row := range append(rows, [2]any{"sources", fmt.Sprintf("%d files, which --json lists with their digests", len(m.Sources))}) {
		fmt.Fprintf(table, "%s\t%v\n", row[0], row[1])
	}
	return table.Flush()
}
