package stack

import (
	"embed"
	"io/fs"

	"github.com/tcb-dev/tcb/internal/debugger"
)

//go:embed scripts
var ownScripts embed.FS

// Scripts are those of a session that traces or symbolizes.
var Scripts = []fs.FS{debugger.Scripts, ownScripts}
