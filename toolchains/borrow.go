package toolchains

import (
	"cmp"
	"slices"
)

// Loan is what a toolchain takes from Debian's packages of LLVM because it lacks them itself. A major of 0 means nothing.
type Loan struct {
	// Clang is the major of the borrowed clang. LLVM reads the IR of older versions, so it is the newest that is not newer.
	Clang int
	// Runtimes is the major of the profile and sanitizer runtimes.
	Runtimes int
}

// newest is the last release that is not newer than a major and meets a condition.
func newest(major int, fits func(Release) bool) (Release, bool) {
	for _, r := range slices.Backward(Releases) {
		if r.Major <= major && fits(r) {
			return r, true
		}
	}
	return Release{}, false
}

// Borrowing completes a spec for the major that its archive holds. Resolve has done so, unless it left the spec Open.
func (s Spec) Borrowing(major int) Spec {
	s.Open = false
	lender, ok := newest(major, func(r Release) bool { return r.Packaged })
	if !ok {
		return s
	}
	own, _ := Find(major)
	s.Loan = Loan{Runtimes: cmp.Or(own.Runtimes, lender.Major)}
	sets := []string{runtimeSet(s.Loan.Runtimes)}
	if !slices.Contains(s.Tools, "clang") && !s.Archive.HasClang {
		s.Loan.Clang = lender.Major
		sets = slices.Compact(append(sets, runtimeSet(lender.Major), clangSet(lender.Major)))
	}
	s.Layers = slices.Concat(s.Layers, s.layers(sets...))
	if s.Kind == Prefix {
		release, _ := newest(major, func(r Release) bool { return r.Suite != "" })
		s.Utilities = new(release.Source())
	}
	return s
}

// Variants lists every spec that an Open one may become, and otherwise the spec itself.
func (s Spec) Variants() []Spec {
	if !s.Open {
		return []Spec{s}
	}
	var variants []Spec
	for _, r := range Releases {
		variants = append(variants, s.Borrowing(r.Major))
	}
	return variants
}
