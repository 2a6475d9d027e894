package scaffold

import (
	"slices"

	"github.com/tcb-dev/tcb/internal/android"
	"github.com/tcb-dev/tcb/internal/project"
)

const (
	workspace   = "${workspaceFolder}"
	prepareTask = "tcb: prepare the device"
	commandFile = ".vscode/tcb.lldb"
)

type launchEntry struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Request string `json:"request"`

	Executable string   `json:"debugAdapterExecutable,omitempty"`
	Args       []string `json:"debugAdapterArgs,omitempty"`
	Program    string   `json:"program,omitempty"`
	Cwd        string   `json:"cwd,omitempty"`

	Task    string   `json:"preLaunchTask,omitempty"`
	Target  []string `json:"targetCreateCommands,omitempty"`
	Process []string `json:"processCreateCommands,omitempty"`
}

func (w writer) writeVSCode(file project.File) error {
	launch := addition{path: ".vscode/launch.json", list: "configurations", identity: "name", version: "0.2.0"}
	extensions := addition{path: ".vscode/extensions.json", list: "recommendations", entries: []any{"llvm-vs-code-extensions.lldb-dap"}}
	tasks := addition{path: ".vscode/tasks.json", list: "tasks", identity: "label", version: "2.0.0"}
	for _, s := range sessions(file) {
		// The extension's schema demands a program, which tcb does not read.
		launch.entries = append(launch.entries, launchEntry{
			Name: s.name, Type: "lldb-dap", Request: "launch", Executable: w.command[0], Args: slices.Concat(w.command[1:], s.args),
			Program: workspace + "/" + project.FileName, Cwd: workspace,
		})
		if s.name == passSession.name {
			extensions.entries = append(extensions.entries, "llvm-vs-code-extensions.vscode-clangd")
			continue
		}
		launch.entries = append(launch.entries, launchEntry{
			Name: s.name + " (CodeLLDB)", Type: "lldb", Request: "attach", Task: prepareTask,
			Target: []string{`command source -s true "` + workspace + "/" + commandFile + `"`}, Process: []string{"tcb-attach", "process continue"},
		})
		tasks.entries = append(tasks.entries, w.prepareTask())
	}
	// No file is written unless all can be.
	additions := slices.DeleteFunc([]addition{launch, extensions, tasks}, func(a addition) bool { return len(a.entries) == 0 })
	texts := make([][]byte, len(additions))
	for i, a := range additions {
		var err error
		if texts[i], err = a.apply(w.dir); err != nil {
			return err
		}
	}
	for i, a := range additions {
		if err := w.write(a.path, texts[i]); err != nil {
			return err
		}
	}
	return nil
}

// prepareTask runs alongside CodeLLDB's session, which starts once the task says that it is waiting.
func (w writer) prepareTask() map[string]any {
	return map[string]any{
		"label": prepareTask, "type": "process", "command": w.command[0], "isBackground": true,
		"args":    slices.Concat(w.command[1:], []string{"shell", "--attach-device", "--build", "--for-lldb", commandFile}),
		"options": map[string]string{"cwd": workspace},
		"problemMatcher": map[string]any{
			"owner":        "tcb",
			"pattern":      map[string]any{"regexp": `^(/.+?):(\d+):(\d+): (?:fatal )?error: (.*)$`, "file": 1, "line": 2, "column": 3, "message": 4},
			"background":   map[string]any{"activeOnStart": true, "beginsPattern": "^tcb: using ", "endsPattern": "tcb: " + android.Waiting},
			"fileLocation": "absolute",
		},
	}
}
