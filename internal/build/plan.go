package build

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// Plan is what `tcb build --dry-run` reports about an image.
type Plan struct {
	Arch     string            `json:"arch"`
	CMake    map[string]string `json:"cmake"`
	Expected Expected          `json:"expected"`
	Image    string            `json:"image"`
	Key      string            `json:"key"`
	Sources  []toolchains.File `json:"sources"`

	spec toolchains.Spec
}

// Expected is the estimated cost of a build. Sizes are in bytes.
type Expected struct {
	CPUSeconds   float64 `json:"cpu_seconds"`
	Disk         int64   `json:"disk"`
	Download     int64   `json:"download"`
	MemoryPerJob int64   `json:"memory_per_job"`
}

// PlanFor describes the build of a spec.
func PlanFor(spec toolchains.Spec) Plan {
	needs := spec.Needs()
	p := Plan{
		Image: store.Tag(spec), Key: llb.Key(spec), Arch: spec.Arch, Sources: spec.Files(), CMake: spec.CMake, spec: spec,
		Expected: Expected{CPUSeconds: needs.CPU.Seconds(), Disk: needs.Disk, MemoryPerJob: needs.JobMemory},
	}
	for i, file := range p.Sources {
		p.Expected.Download += file.Size
		p.Sources[i].URL = download.Redact(file.URL)
	}
	return p
}

// Print writes the plan as text.
func (p Plan) Print(w io.Writer) {
	fmt.Fprintf(w, "image: %s\nkey: %s\nplatform: linux/%s\nsources:\n", p.Image, p.Key, p.Arch)
	for _, file := range p.Sources {
		fmt.Fprintf(w, "  %s  %s\n", file.SHA256, file.Name)
	}
	if p.spec.Kind.FromSource() {
		fmt.Fprintln(w, "cmake:")
		for _, option := range llb.CMakeArgs(p.spec) {
			fmt.Fprintln(w, " ", option)
		}
	}
	cost := p.Expected
	fmt.Fprintf(w, "expected cost: about %v of CPU time, %s of disk, at least %s to download",
		seconds(cost.CPUSeconds).Round(time.Minute), store.Size(cost.Disk), store.Size(cost.Download))
	if cost.MemoryPerJob > 0 {
		fmt.Fprintf(w, ", %s of memory a job", store.Size(cost.MemoryPerJob))
	}
	fmt.Fprintln(w)
}

// Key returns the key of one spec, or a single hash of the keys of several, since a CI system's cache takes one word.
func Key(specs []toolchains.Spec) string {
	var keys []string
	for _, spec := range specs {
		keys = append(keys, llb.Key(spec))
	}
	if len(keys) == 1 {
		return keys[0]
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(keys, " "))))
}
