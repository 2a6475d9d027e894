package toolchains

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Needs is an estimate of what a build takes from its builder.
type Needs struct {
	CPU time.Duration
	// Disk covers the build folder, the image and the steps between.
	Disk int64
	// JobMemory is the memory for each compile job, and BaseMemory what is needed besides the jobs.
	JobMemory, BaseMemory int64
	// LinkMemory is the memory for the largest link, which fewer jobs do not reduce.
	LinkMemory int64
}

// Memory is the least memory with which the build can finish.
func (n Needs) Memory() int64 { return max(n.BaseMemory+n.JobMemory, n.LinkMemory) }

const gigabyte = 1_000_000_000

// SetUpDisk is the part of a source build's Disk that its packages and unpacked source have filled before the compile starts.
const SetUpDisk = gigabyte

var versionInName = regexp.MustCompile(`[-_](\d\d?)\.\d\.\d`)

// Needs scales the measured costs of LLDB 19, and of a debug LLVM 9 with one target, with and without clang (docs/performance.md).
// The factors for more targets and for clang's disk are ratios of file counts and guesses, not measurements.
func (s Spec) Needs() Needs {
	switch {
	case s.Product == Server:
		return Needs{Disk: gigabyte}
	case !s.Kind.FromSource():
		return Needs{CPU: time.Minute, Disk: 3 * gigabyte}
	case s.Product == LLDB:
		return Needs{CPU: 37 * time.Minute, Disk: 8 * gigabyte, JobMemory: gigabyte * 15 / 10, BaseMemory: gigabyte / 2}
	}
	major := cmp.Or(s.Major, s.Archive.Major)
	if match := versionInName.FindStringSubmatch(s.Archive.Name); major == 0 && match != nil {
		major, _ = strconv.Atoi(match[1])
	}
	major = cmp.Or(major, DefaultMajor)
	size := math.Pow(1.1, float64(major-9))
	if targets := s.CMake["LLVM_TARGETS_TO_BUILD"]; targets == "all" {
		size *= 2.5
	} else {
		size *= 1 + 0.15*float64(strings.Count(targets, ";"))
	}
	cpu := 1100 * size
	if len(s.Projects()) > 0 {
		cpu, size = cpu*1.6, size*3
	}
	if s.Kind == Optimised {
		cpu *= 2
	}
	var link int64
	if s.Kind == Debug {
		// A line through two measurements: the whole build of LLVM 9 peaks at 1.8 GB, and the link of 19 takes 2.6 GB.
		link = gigabyte * int64(180+8*(major-9)) / 100
	}
	return Needs{
		CPU:        time.Duration(cpu) * time.Second,
		Disk:       int64((3 + 4*size) * gigabyte),
		JobMemory:  gigabyte * 12 / 10,
		BaseMemory: gigabyte / 2,
		LinkMemory: link,
	}
}
