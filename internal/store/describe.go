package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

// describe makes the manifest of a built image, unless its facts contradict the spec.
func describe(spec toolchains.Spec, key string, facts images.Facts) (images.Manifest, error) {
	if wrong := contradictions(spec, facts); len(wrong) > 0 {
		return images.Manifest{}, fmt.Errorf("what was built is not what was asked for, so no image was stored: %s; check --source and --cmake", strings.Join(wrong, "; "))
	}
	manifest := images.Manifest{Format: images.Format, Key: key, Product: string(spec.Product), Kind: string(spec.Kind), Arch: spec.Arch, Facts: facts, CMake: spec.CMake, Apt: spec.AptNames}
	for _, file := range spec.Files() {
		source := images.Source{Name: file.Name, SHA256: file.SHA256}
		if slices.Contains(spec.Apt.Packages, file) {
			source.Dir, source.Snapshot = file.Dir, file.Snapshot
		}
		manifest.Sources = append(manifest.Sources, source)
	}
	return manifest, nil
}

func contradictions(spec toolchains.Spec, facts images.Facts) []string {
	var wrong []string
	expect := func(what string, got, want any) {
		if got != want {
			wrong = append(wrong, fmt.Sprintf("%s is %v, not %v", what, got, want))
		}
	}
	if spec.Major != 0 {
		expect("the major version", facts.Major(), spec.Major)
	}
	targets := spec.CMake["LLVM_TARGETS_TO_BUILD"]
	switch {
	case spec.Product == toolchains.LLDB:
		targets = toolchains.LLDBTargets
		for _, feature := range spec.LLDBFeatures() {
			expect(feature, facts.Features[feature], true)
		}
	case spec.Kind.FromSource():
		if spec.Kind == toolchains.Debug {
			expect("debug_info", facts.DebugInfo, true)
		}
		expect("assertions", facts.Assertions, cmakeTrue(spec.CMake["LLVM_ENABLE_ASSERTIONS"]))
		if checks, forced := strings.CutPrefix(strings.ToUpper(spec.CMake["LLVM_ABI_BREAKING_CHECKS"]), "FORCE_"); forced {
			expect("abi_breaking_checks", facts.ABIBreakingChecks, checks == "ON")
		}
		expect("rtti", facts.RTTI, cmakeTrue(spec.CMake["LLVM_ENABLE_RTTI"]))
	}
	for _, tool := range spec.Tools {
		if !facts.Has(tool) {
			wrong = append(wrong, tool+" is missing")
		}
	}
	for target := range strings.SplitSeq(targets, ";") {
		if !slices.Contains([]string{"", "all", "host", "Native"}, target) && !slices.Contains(facts.Targets, target) {
			wrong = append(wrong, "the target "+target+" is missing")
		}
	}
	return wrong
}

func cmakeTrue(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE", "Y"}, strings.ToUpper(value))
}
