package android

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/debugger/debuggertest"
	"github.com/tcb-dev/tcb/internal/project"
)

func TestPythonTypesAreCurrent(t *testing.T) {
	header := fmt.Sprintf("\nfrom messages import Breakpoint, Event, Verdict\n\nCONTROL_PORT = %d\n", controlPort)
	for _, kind := range []string{reportAttached, reportEvent, reportExited, reportFinished, reportFailed, reportInput, reportEndInput} {
		header += fmt.Sprintf("%s = %q\n", strings.ToUpper(strings.ReplaceAll(kind, "-", "_")), kind)
	}
	debuggertest.CheckPython(t, "scripts/python/device_messages.py", debugger.PythonTypes(header, project.Mapping{}, plan{}, report{}, reply{}))
}
