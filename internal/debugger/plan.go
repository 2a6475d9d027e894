package debugger

// Plan tells a script how to run a program of the toolchain to its first stop.
type Plan struct {
	Program string   `json:"program"`
	Args    []string `json:"args"`
	// Env holds the NAME=VALUE pairs that only the program gets.
	Env []string `json:"env"`
	// Printer is the function that prints IR, and Origin the one that gives the stack at which an object was made. Env preloads them.
	// They have no Library in a program that is not LLVM's.
	Printer Entry `json:"printer"`
	Origin  Entry `json:"origin"`
	// Entries are where the pass starts. They are not used if there are Breaks.
	Entries []Entry      `json:"entries"`
	Breaks  []Breakpoint `json:"breaks"`
	// Function limits every stop to one IR function, unless it is empty.
	Function string `json:"function"`
	// Gate is nil unless the program itself tells when it works on the Function.
	Gate *Gate `json:"gate"`
	// Commands run after the first stop, and with Batch the debugger then exits.
	Commands []string `json:"commands"`
	Batch    bool     `json:"batch"`
}

// Gate lets a script turn breakpoints off while the pass works on other IR functions than the wanted one.
type Gate struct {
	// Moved is a function that the program calls when it has changed the byte IsOpen.
	Moved  Entry `json:"moved"`
	IsOpen Entry `json:"is_open"`
	// Functions are the pass's entries. Only a breakpoint within one of them may be turned off.
	Functions []string `json:"functions"`
}

// Entry is a function in which a pass starts.
type Entry struct {
	// Library is the file that holds it, and Address where that file has it. Both are empty for a function that is known by name alone.
	Library string `json:"library"`
	Address uint64 `json:"address"`
	// Function is its name without parameters, and Symbol its mangled name if that is known.
	Function string `json:"function"`
	Symbol   string `json:"symbol"`
	// File is empty without debug information. AloneOnLine says that no other function starts on the Line.
	File        string `json:"file"`
	Line        int    `json:"line"`
	AloneOnLine bool   `json:"alone_on_line"`
}

// Request is a script's question to tcb: one line of JSON on a new connection to Port.
type Request struct {
	// Ask is "plan", "rebuild" for a new plan after an edit, "verdict" on the Event, "printer" for a plan that has only that,
	// or "origin" for the words on a Stack that Plan.Origin gave.
	Ask   string `json:"ask"`
	Event *Event `json:"event"`
	Stack string `json:"stack"`
}

// Reply is one line of JSON. Replies with a Message, which is for the user, may come before the last.
type Reply struct {
	Message string   `json:"message"`
	Error   string   `json:"error"`
	Plan    *Plan    `json:"plan"`
	Verdict *Verdict `json:"verdict"`
	Origin  string   `json:"origin"`
}

// Port is where tcb listens on the session's loopback.
const Port = 5040
