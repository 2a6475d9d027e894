package apt

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"pault.ag/go/debian/dependency"
	"pault.ag/go/debian/version"

	"github.com/tcb-dev/tcb/toolchains"
)

// resolver chooses what to install from one index. One suite has one version of each package, so it needs no backtracking.
type resolver struct {
	index
	// present holds the version of each package that is installed or chosen.
	present map[string]version.Version
	chosen  map[string]bool
	// providers lists, for each virtual package, the packages that provide it, sorted.
	providers map[string][]provider
	// pending holds the dependencies that are still to be met. Those with alternatives wait in choices, since a later package may meet them.
	pending, choices []need
}

type provider struct {
	name    string
	version *dependency.VersionRelation
}

type need struct {
	by string
	dependency.Relation
}

// resolve lists the files that add some packages to a system, without what they only recommend.
func resolve(in index, installed []toolchains.File, names []string) ([]toolchains.File, error) {
	r := resolver{index: in, present: map[string]version.Version{}, chosen: map[string]bool{}, providers: map[string][]provider{}}
	for _, name := range slices.Sorted(maps.Keys(in.packages)) {
		for _, relation := range r.relations(name, "Provides") {
			virtual := relation.Possibilities[0]
			r.providers[virtual.Name] = append(r.providers[virtual.Name], provider{name, virtual.Version})
		}
	}
	for _, file := range installed {
		had, err := version.Parse(strings.Split(file.Name, "_")[1])
		if err != nil {
			return nil, err
		}
		// A file's name lacks the epoch, which does not change within a suite.
		had.Epoch = r.offered(file.Package()).Epoch
		r.present[file.Package()] = had
	}
	for _, name := range names {
		if err := r.checkName(name); err != nil {
			return nil, err
		}
		r.pending = append(r.pending, need{"--apt", dependency.Relation{Possibilities: []dependency.Possibility{{Name: name}}}})
	}
	for len(r.pending)+len(r.choices) > 0 {
		queue := &r.pending
		if len(r.pending) == 0 {
			queue = &r.choices
		}
		next := (*queue)[0]
		*queue = (*queue)[1:]
		if err := r.meet(next); err != nil {
			return nil, err
		}
	}
	return r.files()
}

func (r *resolver) checkName(name string) error {
	if _, real := r.packages[name]; real || len(r.providers[name]) == 1 {
		return nil
	}
	var others []string
	for _, p := range r.providers[name] {
		others = append(others, p.name)
	}
	if len(others) > 0 {
		return fmt.Errorf("%s is a virtual package; name one that provides it: %s", name, strings.Join(others, ", "))
	}
	for other := range r.packages {
		if strings.Contains(other, strings.TrimSuffix(strings.TrimPrefix(name, "lib"), "-dev")) {
			others = append(others, other)
		}
	}
	if len(others) == 0 {
		return fmt.Errorf("there is no package %s; look for its name at https://packages.debian.org/%s/", name, toolchains.BaseSuite)
	}
	slices.SortFunc(others, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return fmt.Errorf("there is no package %s; similar names are %s", name, strings.Join(others[:min(len(others), 8)], ", "))
}

func (r *resolver) relations(name, field string) []dependency.Relation {
	text := r.packages[name].Values[field]
	if text == "" {
		return nil
	}
	parsed, err := dependency.Parse(text)
	if err != nil {
		// dpkg reports the field when it installs the package.
		return nil
	}
	return parsed.Relations
}

func (r *resolver) offered(name string) version.Version {
	offered, _ := version.Parse(r.packages[name].Values["Version"])
	return offered
}

// candidates lists the packages of the index that meet one alternative, the real package first.
func (r *resolver) candidates(want dependency.Possibility) (names []string) {
	if _, real := r.packages[want.Name]; real && (want.Version == nil || want.Version.SatisfiedBy(r.offered(want.Name))) {
		names = append(names, want.Name)
	}
	for _, p := range r.providers[want.Name] {
		if want.Version == nil {
			names = append(names, p.name)
		} else if p.version != nil {
			if provided, err := version.Parse(p.version.Number); err == nil && want.Version.SatisfiedBy(provided) {
				names = append(names, p.name)
			}
		}
	}
	return names
}

func (r *resolver) isMet(want dependency.Possibility) bool {
	if had, ok := r.present[want.Name]; ok {
		return want.Version == nil || want.Version.SatisfiedBy(had)
	}
	return slices.ContainsFunc(r.candidates(want), func(name string) bool {
		_, ok := r.present[name]
		return ok
	})
}

func (r *resolver) meet(n need) error {
	_, real := r.packages[n.Possibilities[0].Name]
	_, present := r.present[n.Possibilities[0].Name]
	// A package that is asked for by name is installed even if another provides that name.
	byName := n.by == "--apt" && real && !present
	if !byName && slices.ContainsFunc(n.Possibilities, r.isMet) {
		return nil
	}
	for _, want := range n.Possibilities {
		if names := r.candidates(want); len(names) > 0 {
			r.choose(names[0])
			return nil
		}
	}
	return fmt.Errorf("%s needs %s, which Debian %s does not have", n.by, n.Relation, toolchains.BaseSuite)
}

func (r *resolver) choose(name string) {
	_, upgrade := r.present[name]
	r.chosen[name], r.present[name] = true, r.offered(name)
	for _, relation := range slices.Concat(r.relations(name, "Pre-Depends"), r.relations(name, "Depends")) {
		if _, real := r.packages[relation.Possibilities[0].Name]; real && len(relation.Possibilities) == 1 {
			r.pending = append(r.pending, need{name, relation})
		} else {
			r.choices = append(r.choices, need{name, relation})
		}
	}
	if !upgrade {
		return
	}
	// The packages of one source depend on each other's exact versions, so they are upgraded together.
	for _, other := range slices.Sorted(maps.Keys(r.present)) {
		if !r.chosen[other] && r.source(other) == r.source(name) && version.Compare(r.present[other], r.offered(other)) < 0 {
			r.choose(other)
		}
	}
}

func (r *resolver) source(name string) string {
	source, _, _ := strings.Cut(r.packages[name].Values["Source"], " ")
	return cmp.Or(source, name)
}

func (r *resolver) files() ([]toolchains.File, error) {
	files := []toolchains.File{}
	for _, name := range slices.Sorted(maps.Keys(r.chosen)) {
		fields := r.packages[name].Values
		size, err := strconv.ParseInt(fields["Size"], 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the size of %s: %w", name, err)
		}
		files = append(files, toolchains.File{
			Name: path.Base(fields["Filename"]), Dir: path.Dir(fields["Filename"]), SHA256: fields["SHA256"], Size: size,
			Suite: toolchains.BaseSuite, Snapshot: r.snapshot,
		})
	}
	return files, nil
}
