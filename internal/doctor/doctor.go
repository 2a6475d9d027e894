// Package doctor checks that a machine can download, build, pull and debug.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Report holds all findings.
type Report struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// add records a check, whose detail is the error if there is one.
func (r *Report) add(name, detail string, err error) {
	if err != nil {
		r.OK, detail = false, err.Error()
	}
	r.Checks = append(r.Checks, Check{name, err == nil, detail})
}

// Print writes a line for each check.
func (r Report) Print(to io.Writer) {
	for _, check := range r.Checks {
		verdict := "FAIL"
		if check.OK {
			verdict = "ok"
		}
		fmt.Fprintf(to, "%-4s  %s: %s\n", verdict, check.Name, check.Detail)
	}
}

// Examine runs every check that can be run.
func Examine(ctx context.Context, u *ui.UI) Report {
	r := Report{OK: true}
	s, err := store.Open(ctx, u.Display, store.Options{})
	var info engine.Info
	if err == nil {
		defer s.Close()
		info, err = s.Engine.Info()
	}
	if err != nil {
		r.add("engine", "", err)
		return r
	}
	r.add("engine", fmt.Sprintf("%s %s for %s at %s", info.Name(), info.Version, info.Arch, s.Engine.Host), nil)
	for _, trait := range info.Traits() {
		r.add(trait.Name, trait.Effect, nil)
	}
	dir, err := s.Work.Make()
	r.add("cache", dir, err)
	r.add("downloads", downloads(ctx), nil)
	r.builder(ctx, s)

	p, err := project.Load(".")
	if err == nil {
		s.Shared, err = p.Cache("")
	}
	if err != nil {
		r.add("project", "", err)
		return r
	}
	if s.Shared != nil {
		r.sharedCache(ctx, s.Shared)
	}
	r.debugger(ctx, u, s, p.Dir, info.Arch)
	return r
}

// downloads says where tcb would look for files. It contacts nothing.
func downloads(ctx context.Context) string {
	var hosts []string
	for _, root := range append(download.DebianMirrors(ctx)["debian"], download.DebianSnapshot(toolchains.DefaultSnapshot)) {
		if root != "" {
			hosts = append(hosts, download.Redact(root))
		}
	}
	text := "Debian's files come from " + strings.Join(hosts, ", then ")
	if len(hosts) == 0 {
		text = "no Debian mirror is known, so name one with TCB_DEBIAN_MIRROR"
	}
	if root := download.Root("TCB_LLVM_MIRROR"); root != "" {
		text += "; LLVM's tarballs from " + download.Redact(root)
	}
	if !download.PublicHosts() {
		text += "; the default hosts are off"
	}
	if request, err := http.NewRequest(http.MethodGet, toolchains.DefaultSnapshot, nil); err == nil {
		if proxy, _ := http.ProxyFromEnvironment(request); proxy != nil {
			text += "; the proxy is " + download.Redact(proxy.String())
		}
	}
	return text
}

// builder checks the builder that `tcb build` would use.
func (r *Report) builder(ctx context.Context, s store.Store) {
	var err error
	if address := os.Getenv("TCB_BUILDER"); address != "" {
		if s.Standalone, err = engine.ConnectBuilder(ctx, address, os.Getenv("TCB_BUILDER_TLS")); err != nil {
			r.add("builder", "", err)
			return
		}
	}
	detail, err := survey(ctx, s)
	if errors.Is(err, engine.ErrNoBuilder) {
		// A machine that only pulls needs no builder.
		detail, err = "none: "+err.Error(), nil
	}
	r.add("builder", detail, err)
}

func survey(ctx context.Context, s store.Store) (string, error) {
	arch, err := s.Arch()
	if err != nil {
		return "", err
	}
	spec, err := toolchains.Resolve(toolchains.Request{Kind: toolchains.Debug, Arch: arch})
	if err != nil {
		return "", err
	}
	builder, err := s.Survey(ctx, spec)
	if err != nil {
		return "", err
	}
	jobs, err := builder.Jobs(spec.Needs(), 0)
	return fmt.Sprintf("%d cores, %s of memory and %s of free disk: a debug build runs %d jobs", builder.CPUs, store.Size(builder.Memory), store.Size(builder.Disk), jobs), err
}

// sharedCache asks the cache for an image that no cache has, which tests the connection, the certificates and the credentials.
func (r *Report) sharedCache(ctx context.Context, cache *remotecache.Cache) {
	detail := cache.String() + " answers"
	if files := cache.Certificates(); len(files) > 0 {
		detail += ", with " + strings.Join(files, ", ")
	}
	_, err := cache.Find(ctx, "tcb-llvm:doctor", "")
	if errors.Is(err, remotecache.ErrMiss) {
		err = nil
	}
	r.add("shared cache", detail, err)
}

// debuggerProbe fails if one process of a session may not signal another. gdb prints a warning if it cannot trace a program, or fix its addresses.
const debuggerProbe = `sleep 5 & kill $! && gdb -nx -batch -ex run /usr/bin/true`

func (r *Report) debugger(ctx context.Context, u *ui.UI, s store.Store, dir, arch string) {
	list, err := s.List(ctx, images.LLVM)
	if err != nil {
		r.add("debugger", "", err)
		return
	}
	if i := slices.IndexFunc(list, func(image images.Image) bool { return image.Manifest.Arch == arch }); i >= 0 {
		r.add("debugger", "gdb runs a program in "+list[i].Tag, probe(ctx, project.Host(s, u), session.Spec{Image: list[i], Dir: dir}))
	}
}

func probe(ctx context.Context, host session.Host, spec session.Spec) (err error) {
	open, err := host.Open(ctx, spec)
	if err != nil {
		return err
	}
	defer open.CloseInto(&err)
	var warnings strings.Builder
	err = open.Run(ctx, []string{"sh", "-c", debuggerProbe}, nil, io.Discard, &warnings)
	if warnings.Len() > 0 {
		return errors.New(strings.TrimSpace(warnings.String()))
	}
	return err
}
