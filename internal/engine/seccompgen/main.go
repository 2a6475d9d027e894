//go:build linux

// Command seccompgen writes the sessions' seccomp profile, which extends that of github.com/moby/profiles (Apache-2.0).
package main

import (
	"encoding/json"
	"log"
	"os"
	"slices"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
)

const addrNoRandomize = 0x40000

func main() {
	profile := seccomp.DefaultProfile()
	profile.Syscalls = append(profile.Syscalls, &seccomp.Syscall{LinuxSyscall: specs.LinuxSyscall{
		Names:  []string{"personality"},
		Action: specs.ActAllow,
		Args:   []specs.LinuxSeccompArg{{Value: addrNoRandomize, Op: specs.OpEqualTo}},
	}})
	// The engine compiles the filter for each ABI at every start, and no image has programs for x32.
	for i, arch := range profile.ArchMap {
		profile.ArchMap[i].SubArches = slices.DeleteFunc(arch.SubArches, func(sub specs.Arch) bool { return sub == specs.ArchX32 })
	}
	text, err := json.Marshal(profile)
	if err == nil {
		err = os.WriteFile(os.Args[1], append(text, '\n'), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
