package pass

import (
	"embed"
	"io/fs"

	"github.com/tcb-dev/tcb/internal/debugger"
)

//go:embed scripts
var ownScripts embed.FS

// Scripts are those of a session that compiles or debugs a pass.
var Scripts = []fs.FS{debugger.Scripts, ownScripts}
