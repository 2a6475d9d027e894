// Package debugger defines what tcb and its scripts in gdb and lldb tell each other, and judges how a run went.
package debugger

import "embed"

// Scripts are the modules that every feature's debugger scripts share, for session.Spec.
//
//go:embed scripts
var Scripts embed.FS
