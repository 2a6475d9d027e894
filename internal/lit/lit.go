// Package lit runs a pass's tests with a toolchain's own lit.
//
//	Request ─► find ─► build the pass ─► lit ─► judge ─► Report
//
// In a test, opt, llc and clang are wrappers that ask tcb for their command line. tcb adds the freshly built plugins to it,
// and watches whether their passes run.
package lit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Request is the tests to run, and the toolchains to run them on.
type Request struct {
	Toolchains []Toolchain
	// Paths are tests, and directories that hold some. They are absolute.
	Paths []string
	// Timeout limits each test, unless it is 0.
	Timeout time.Duration
	// Update writes the CHECK lines first, with the first toolchain.
	Update bool
	// Debug stops in the first test that fails. It takes one toolchain.
	Debug bool
	Stop  pass.Stop
}

// Toolchain starts the pass's job on one image. Name is empty if the user gave none.
type Toolchain struct {
	Name string
	Open func(context.Context) (*pass.Job, error)
}

// Run runs the tests on each toolchain in turn, and passes the report to show. If a test or a toolchain failed, it returns an error.
func Run(ctx context.Context, u *ui.UI, request Request, show func(Report) error) (err error) {
	var report Report
	var last *runner
	for i, toolchain := range request.Toolchains {
		last = &runner{Request: request, ui: u}
		last.Update = request.Update && i == 0
		suite, err := last.run(ctx, toolchain)
		// The debugger needs the session in which the test failed.
		if !request.Debug || err != nil || ctx.Err() != nil {
			last.closeInto(&err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			suite.Error = err.Error()
		}
		if err != nil && len(request.Toolchains) > 1 {
			u.Note("%s: %v", suite.Toolchain, err)
		}
		report.add(suite)
	}
	defer last.closeInto(&err)
	if err := show(report); err != nil {
		return err
	}
	if first := report.Suites[0]; request.Debug && first.Error == "" {
		if err := last.debug(ctx, first); err != nil {
			return err
		}
	}
	return report.verdict()
}

// runner runs the tests on one toolchain.
type runner struct {
	Request
	ui       *ui.UI
	job      *pass.Job
	view     memo.View
	built    pass.Suite
	found    found
	wrappers *wrappers
}

func (r *runner) closeInto(err *error) {
	if r.job != nil {
		r.job.CloseInto(err)
		r.job = nil
	}
}

func (r *runner) name(path string) string { return compile.Nearby(r.job.Session.Dir, path) }

func (r *runner) run(ctx context.Context, toolchain Toolchain) (suite Suite, err error) {
	suite = Suite{Toolchain: cmp.Or(toolchain.Name, "default"), Tests: []Result{}}
	if r.job, err = toolchain.Open(ctx); err != nil {
		return suite, err
	}
	image := r.job.Session.Image
	suite.Toolchain, suite.Image, r.view = image.Manifest.ShortName(), image.Tag, r.job.View()
	if err := r.prepare(ctx); err != nil {
		return suite, err
	}
	var updates []update
	if r.Update {
		if updates, err = r.update(ctx); err != nil {
			return suite, errors.Join(err, r.settle(updates, nil))
		}
	}
	results, err := r.test(ctx)
	suite.Tests = append(suite.Tests, results...)
	return suite, errors.Join(err, r.settle(updates, suite.Tests))
}

// prepare finds the tests, builds the pass and installs the wrappers.
func (r *runner) prepare(ctx context.Context) (err error) {
	s := r.job.Session
	r.found, err = find(r.Paths, func(dir string) bool {
		_, visible := s.Mounts.OnHost(dir)
		return visible
	})
	if err != nil {
		return fmt.Errorf("cannot look for tests: %w", err)
	}
	// Only CMake can generate a suite.
	if len(r.found.Suites)+len(r.found.Files) == 0 && r.job.Source.Kind != compile.CMake {
		return r.noTests(r.Paths[0])
	}
	if r.built, err = r.job.PrepareSuite(ctx); err != nil {
		return err
	}
	if r.found.Sites, err = findSites(r.view, r.built.BuildDir); err != nil {
		return fmt.Errorf("cannot look for the project's lit suite: %w", err)
	}
	l := loader{facts: s.Image.Manifest.Facts, plugins: r.built.Plugins, unnamed: r.job.Source.Kind == compile.Files}
	l.exists = func(path string) bool {
		_, err := s.Files(ctx).Open(path)
		return err == nil
	}
	notes, err := l.check()
	if err != nil {
		return err
	}
	for _, note := range notes {
		r.ui.Note("%s", note)
	}
	r.wrappers = &wrappers{loader: l, built: r.built, view: r.view, ui: r.ui, keepInput: r.Debug}
	s.Listen(wrapperPort, r.wrappers.serve)
	return r.wrappers.install()
}

// checkListing fails unless each of the paths holds a test.
func (r *runner) checkListing(tests []listed) error {
	for _, path := range r.Paths {
		if !slices.ContainsFunc(tests, func(test listed) bool { return session.Within(test.Path, path) }) {
			return r.noTests(path)
		}
	}
	return nil
}

func (r *runner) noTests(path string) error {
	if IsTest(path) {
		return fmt.Errorf("found no test in %s: the project's lit suite leaves the file out; see config.suffixes and config.excludes in its lit.cfg.py", r.name(path))
	}
	return fmt.Errorf("found no test in %s; a test is a file with a line such as:\n  ; RUN: opt -passes=NAME -S %%s | FileCheck %%s\n"+
		"Write one, or name the tests with: tcb pass test SOURCE PATH", r.name(path))
}
