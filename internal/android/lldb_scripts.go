package android

import (
	"embed"
	"io/fs"

	"github.com/tcb-dev/tcb/internal/debugger"
)

//go:embed scripts/lldb/*.py scripts/python/*.py
var lldbScripts embed.FS

// sessionScripts are those of the LLDB that debugs a device.
var sessionScripts = []fs.FS{debugger.Scripts, lldbScripts}
