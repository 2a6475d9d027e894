package trace

import (
	"testing"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/debugger/debuggertest"
)

func TestPythonTypesAreCurrent(t *testing.T) {
	debuggertest.CheckPython(t, "scripts/python/trace_messages.py", debugger.PythonTypes("\nfrom frame_messages import Frame\n", Request{}, count{}, stack{}, recording{}))
}
