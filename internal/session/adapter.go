package session

import "context"

// Adapter is LLDB's debug adapter, ready to start in a session. Its LLDB has the command tcb-go, which sets the
// first stop once the editor has set its breakpoints.
type Adapter struct {
	Session *Session
	Command []string
	// Request is launch or attach, and Arguments are its.
	Request   string
	Arguments map[string]any
	// Running says that the process was running before, and so has no entry to stop at.
	Running bool
}

// Editor starts an adapter and connects an editor to it, until the adapter or the context ends.
type Editor func(context.Context, Adapter) error
