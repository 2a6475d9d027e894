package source

import (
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/toolchains"
)

// NDK pins the value of --ndk, which may be empty. The file is nil if the value names a release that must be downloaded.
func NDK(value string) (*toolchains.File, Supplier, error) {
	location := ndk.Locate(value)
	if location == "" {
		return nil, nil, nil
	}
	supply := Supplier(ndk.Packer(location))
	sum, err := supply.sum()
	if err != nil {
		return nil, nil, err
	}
	return &toolchains.File{Name: "lldb-servers.zip", SHA256: sum}, supply, nil
}
