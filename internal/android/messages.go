package android

import (
	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/project"
)

// tcb and lldb_link.py exchange lines of JSON on one connection. tcb first sends a plan, and then one reply to each report.
// device_messages.py is generated from these structs.

// plan says which process to attach to, and what to do there.
type plan struct {
	// Socket is the abstract socket of lldb-server. PID is 0 if the user will choose a process in LLDB.
	Socket string `json:"socket"`
	PID    int    `json:"pid"`
	// Launched says that tcb started the process, so it is killed at the end.
	Launched bool `json:"launched"`
	// Gated says that the process is a shell that will exec the program, and Fresh that the program has not run yet.
	Gated bool `json:"gated"`
	Fresh bool `json:"fresh"`
	// ART says that Android's runtime is in the process.
	ART bool `json:"art"`
	// Symbols maps the path of each local binary to its build id.
	Symbols   map[string]string     `json:"symbols"`
	SourceMap []project.Mapping     `json:"source_map"`
	Breaks    []debugger.Breakpoint `json:"breaks"`
	Commands  []string              `json:"commands"`
	Batch     bool                  `json:"batch"`
	// Own says that the LLDB is the user's, and may have other targets. Scratch is a directory for this session.
	Own     bool   `json:"own"`
	Scratch string `json:"scratch"`
}

// report is a message from the script.
type report struct {
	Kind string `json:"kind"`
	// Text belongs to reportFailed and reportInput, and Event to reportEvent.
	Text  string          `json:"text"`
	Event *debugger.Event `json:"event"`
}

// The kinds of report.
const (
	// reportAttached lets the process run, since LLDB has attached.
	reportAttached = "attached"
	// reportEvent asks for the verdict on the first stop or on the program's end.
	reportEvent = "event"
	// reportExited says that the program ended before LLDB did.
	reportExited = "exited"
	// reportFinished says that the script has run all of the plan's commands.
	reportFinished = "finished"
	reportFailed   = "failed"
	// reportInput and reportEndInput write to and close the stdin of a launched program.
	reportInput    = "input"
	reportEndInput = "end-input"
)

// reply answers a report. A reply with End is no answer: it may come at any time, and tells the script to end the session.
type reply struct {
	End     bool              `json:"end"`
	Verdict *debugger.Verdict `json:"verdict"`
}
