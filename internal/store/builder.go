package store

import (
	"fmt"

	"github.com/docker/go-units"

	"github.com/tcb-dev/tcb/toolchains"
)

// Builder is what the machine that builds has to offer.
type Builder struct {
	CPUs   int   `json:"cpus"`
	Memory int64 `json:"memory"`
	Disk   int64 `json:"disk"`
}

// Jobs returns how many compile jobs to run, or why the build cannot fit. asked is 0 to leave it open.
func (b Builder) Jobs(needs toolchains.Needs, asked int) (int, error) {
	if b.Disk < needs.Disk {
		return 0, fmt.Errorf("the build needs %s of disk and the engine has %s free; make room, for example with: tcb prune",
			Size(needs.Disk), Size(b.Disk))
	}
	if needs.JobMemory == 0 {
		return 1, nil
	}
	fit := int((b.Memory - needs.BaseMemory) / needs.JobMemory)
	switch {
	case fit < 1:
		return 0, fmt.Errorf("the build needs %s of memory and the engine has %s; give it more, or use --packaged",
			Size(needs.BaseMemory+needs.JobMemory), Size(b.Memory))
	case asked > fit:
		return 0, fmt.Errorf("%d jobs need %s of memory and the engine has %s; use --jobs %d",
			asked, Size(needs.BaseMemory+int64(asked)*needs.JobMemory), Size(b.Memory), fit)
	case asked > 0:
		return asked, nil
	}
	return min(b.CPUs, fit), nil
}

// Size writes a number of bytes for people.
func Size(bytes int64) string { return units.HumanSizeWithPrecision(float64(bytes), 3) }
