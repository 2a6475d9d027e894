package store

import (
	"fmt"

	"github.com/docker/go-units"

	"github.com/tcb-dev/tcb/toolchains"
)

// Builder is the cores, memory and free disk of the machine that builds.
type Builder struct {
	CPUs   int   `json:"cpus"`
	Memory int64 `json:"memory"`
	Disk   int64 `json:"disk"`
	// Used is the disk that an earlier run of the same build has filled, and that this run reuses.
	Used int64 `json:"-"`
}

// Jobs returns how many compile jobs to run, or why the build cannot fit. asked is the value of --jobs, or 0.
func (b Builder) Jobs(needs toolchains.Needs, asked int) (int, error) {
	switch {
	case b.Disk+b.Used >= needs.Disk:
	case b.Used > 0:
		return 0, fmt.Errorf("the rest of the build needs %s of disk and the engine has %s free; the work so far is kept, so free other space (see: tcb ls, docker system df) and run the same command",
			Size(needs.Disk-b.Used), Size(b.Disk))
	default:
		return 0, fmt.Errorf("the build needs %s of disk and the engine has %s free; free some space, for example with tcb rm or tcb prune",
			Size(needs.Disk), Size(b.Disk))
	}
	if needs.JobMemory == 0 {
		return 1, nil
	}
	fit := int((b.Memory - needs.BaseMemory) / needs.JobMemory)
	switch {
	case b.Memory < needs.Memory():
		return 0, fmt.Errorf("the build needs %s of memory and the engine has %s; give the engine more, or use --packaged",
			Size(needs.Memory()), Size(b.Memory))
	case asked > fit:
		return 0, fmt.Errorf("%d jobs need %s of memory and the engine has %s; use --jobs %d",
			asked, Size(needs.BaseMemory+int64(asked)*needs.JobMemory), Size(b.Memory), fit)
	case asked > 0:
		return asked, nil
	}
	return min(b.CPUs, fit), nil
}

// Size formats a number of bytes for people.
func Size(bytes int64) string { return units.HumanSizeWithPrecision(float64(bytes), 3) }
