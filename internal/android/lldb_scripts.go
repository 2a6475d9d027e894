package android

import (
	"embed"
	"io/fs"

	shared "github.com/tcb-dev/tcb/internal/debugger"
)

//go:embed scripts/lldb
var lldbScripts embed.FS

// sessionScripts are those of the LLDB that debugs a device.
var sessionScripts = []fs.FS{shared.Scripts, lldbScripts}
