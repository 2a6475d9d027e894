package scaffold

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

// editors maps each editor's name to the function that sets it up.
var editors = map[string]func(writer, project.File) error{"vscode": writer.writeVSCode, "nvim": writer.writeNeovim}

// Init writes a tcb.toml in dir unless there is one, and sets up an editor unless that is empty. It prints the name of each file that it writes.
func Init(ctx context.Context, u *ui.UI, dir, editor string) error {
	if editor != "" && editors[editor] == nil {
		return project.Usage("--editor takes vscode or nvim, not %q", editor)
	}
	w := writer{ui: u, dir: dir, command: ownCommand()}
	if err := w.writeConfig(); err != nil {
		return err
	}
	p, err := project.Load(dir)
	if err != nil {
		return err
	}
	file, err := p.File()
	if err != nil || editor == "" {
		return err
	}
	if err := editors[editor](w, file); err != nil || len(file.Pass.Source) == 0 {
		return err
	}
	if err := indexPass(ctx, u, p); err != nil && ctx.Err() == nil {
		u.Note("clangd will find LLVM's headers after the first debug session, or after: tcb pass build")
	}
	return ctx.Err()
}

// indexPass writes compile_commands.json for the project's pass, unless that would first build a toolchain.
func indexPass(ctx context.Context, u *ui.UI, p *project.Project) (err error) {
	request, err := p.PassBuild(project.PassFlags{}, u.Display)
	if err != nil {
		return err
	}
	if err := checkToolchainIsBuilt(ctx, u, request.Toolchain); err != nil {
		return err
	}
	job, err := request.Open(ctx, u, false)
	if err != nil {
		return err
	}
	defer job.CloseInto(&err)
	return job.Index(ctx)
}

// checkToolchainIsBuilt fails if a session would first have to build or pull the toolchain that tcb.toml describes.
func checkToolchainIsBuilt(ctx context.Context, u *ui.UI, toolchain project.Toolchain) error {
	if toolchain.Recipe == nil {
		return nil
	}
	s, err := store.Open(ctx, u.Display, store.Options{Cache: toolchain.Cache})
	if err != nil {
		return err
	}
	defer s.Close()
	pinned, err := toolchain.Recipe.Pin(ctx, u.Display)
	if err != nil {
		return err
	}
	spec, err := pinned.SpecFor(ctx, s)
	if err == nil && !s.Has(ctx, spec) {
		return fmt.Errorf("%s is not built", store.Tag(spec))
	}
	return err
}

// ownCommand is how an editor starts tcb. If PATH leads to this program, it uses the name, which also works for the rest of the team.
func ownCommand() []string {
	self, err := os.Executable()
	found, _ := exec.LookPath("tcb")
	a, _ := os.Stat(self)
	b, _ := os.Stat(found)
	if err != nil || os.SameFile(a, b) {
		// VS Code needs an absolute path.
		return []string{"/usr/bin/env", "tcb"}
	}
	return []string{self}
}
