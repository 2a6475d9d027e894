package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/diagnose"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

// PassProgram resolves what a pass's input is linked with, and the arguments that it is run with. It lets the job see their files.
func (p *Project) PassProgram(job *PassJob, links, args []string, test string) (program diagnose.Program, err error) {
	table, r := job.file.Pass, &job.Request
	dir := p.Dir
	if len(links) == 0 {
		dir, links = job.file.Dir(), table.Link
		if err := p.checkListed(job.file, job.file.AbsAll(links)); err != nil {
			return program, err
		}
	}
	for _, link := range links {
		if !strings.HasPrefix(link, "-l") {
			if link, _, err = compile.FindFile(dir, link); err != nil {
				return program, err
			}
			r.RunReads = append(r.RunReads, session.WithNeighbours(link)...)
		}
		program.Links = append(program.Links, link)
	}
	program.Args = Or(args, table.ProgramArgs)
	r.Named = append(r.Named, session.NamedFiles(p.Dir, slices.Concat(args, strings.Fields(test)))...)
	return program, nil
}

// PassOutput resolves a file that a command is to write. It refuses one that the job reads.
func (p *Project) PassOutput(job PassJob, name string, more ...string) (string, error) {
	if name == "" {
		return "", nil
	}
	path := session.Abs(p.Dir, name)
	if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
		return "", Usage("cannot write %s, since its directory does not exist", name)
	}
	output, err := os.Stat(path)
	if err != nil {
		return path, nil
	}
	if !output.Mode().IsRegular() {
		return "", Usage("cannot write %s, since it is not a file", name)
	}
	reads := slices.Concat(job.Request.Source.Paths, job.Request.Loads, more)
	for _, unit := range job.Request.Input.Units {
		reads = append(reads, unit.Path)
	}
	for _, read := range reads {
		if info, err := os.Stat(read); err == nil && os.SameFile(info, output) {
			return "", Usage("%s is an input of this command, so it is not overwritten; name another output", name)
		}
	}
	if compile.IsC(path) || compile.IsCXX(path) || filepath.Base(path) == "compile_commands.json" {
		return "", Usage("%s is a source file, so it is not overwritten; name another output", name)
	}
	return path, nil
}
