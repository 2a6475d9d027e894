package frames

import (
	"testing"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/debugger/debuggertest"
)

func TestPythonTypesAreCurrent(t *testing.T) {
	debuggertest.CheckPython(t, "scripts/python/frame_messages.py", debugger.PythonTypes("", Frame{}))
}
