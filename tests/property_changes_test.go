//go:build engine && linux

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// changes are what a user does between two runs. Each returns a description for the log.
var changes = []func(*randomProject) string{
	edit, editKeepingDate, restoreOldFile, addOrDeleteSource, renameSource, toggleShadowingHeader, toggleOptionalHeader,
	changeFlag, changeOption, changeBuildFile, changeLibrary, breakAndMend, saveDuringRun,
}

const (
	sourceFiles = `\.(cpp|h)$|generated\.txt$`
	partFiles   = `part\d\.cpp$`
)

var longAgo = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

func edit(p *randomProject) string {
	path := p.pick(sourceFiles)
	p.save(path, p.edited(path))
	return "edit " + path
}

func editKeepingDate(p *randomProject) string {
	path := p.pick(sourceFiles)
	p.restore(fileState{path, p.edited(path), p.state(path).date})
	return "edit " + path + " and keep its size and date"
}

func restoreOldFile(p *randomProject) string {
	candidates := slices.DeleteFunc(slices.Clone(p.history), func(old fileState) bool {
		current, exists := p.files[old.path]
		return !exists || current == old.content
	})
	if len(candidates) == 0 {
		path := p.pick(sourceFiles)
		candidates = append(candidates, fileState{path, p.edited(path), longAgo})
	}
	// A recent state is the more likely to be in a cache still.
	old := candidates[len(candidates)-1-p.random.IntN(min(len(candidates), 5))]
	p.restore(old)
	return "restore " + old.path + " with its old date"
}

func addOrDeleteSource(p *randomProject) string {
	if parts := len(p.matching(partFiles)); parts > 1+p.random.IntN(3) {
		path := p.pick(partFiles)
		p.remove(path)
		return "delete " + path
	}
	path := p.unusedPart()
	p.restore(fileState{path, partSource, longAgo})
	return "add " + path
}

func renameSource(p *randomProject) string {
	from, to := p.pick(partFiles), p.unusedPart()
	must(p.T, os.Rename(filepath.Join(p.dir, from), filepath.Join(p.dir, to)))
	p.files[to] = p.files[from]
	delete(p.files, from)
	return "rename " + from + " to " + to
}

func toggleShadowingHeader(p *randomProject) string {
	return toggleFile(p, "project/first/nested.h", "#define NESTED 777\n")
}

func toggleOptionalHeader(p *randomProject) string {
	return toggleFile(p, "project/optional.h", "#define OPTIONAL 888\n")
}

func toggleFile(p *randomProject, path, content string) string {
	if _, exists := p.files[path]; exists {
		p.remove(path)
		return "delete " + path
	}
	p.restore(fileState{path, content, longAgo})
	return "add " + path
}

func changeFlag(p *randomProject) string {
	p.flag = p.another(p.flag)
	return fmt.Sprint("set the flag to ", p.flag)
}

func changeOption(p *randomProject) string {
	p.option = p.another(p.option)
	return fmt.Sprint("set the option to ", p.option)
}

// changeBuildFile edits the default of an option in the project's build file, and may rename the plugin.
func changeBuildFile(p *randomProject) string {
	if p.kind == looseFiles {
		return addOrDeleteSource(p)
	}
	path := p.pick(`CMakeLists\.txt$|Makefile$`)
	name := fmt.Sprint("Plugin", p.random.IntN(2))
	p.save(path, regexp.MustCompile(`Plugin\d`).ReplaceAllString(p.edited(path), name))
	return "edit " + path + " and name the plugin " + name
}

func changeLibrary(p *randomProject) string {
	number := p.another(slices.Index(p.libraries, p.files[libraryPath]))
	p.restore(fileState{libraryPath, p.libraries[number], p.state(libraryPath).date})
	return fmt.Sprint("replace the library with build ", number)
}

// breakAndMend deletes a header that every source needs, so tcb must fail, and then puts an edited one back.
func breakAndMend(p *randomProject) string {
	const path = "common/linked.h"
	mended := fileState{path, p.edited(path), longAgo}
	p.remove(path)
	p.tcb(p.arguments()...).want(1, `linked\.h`)
	p.restore(mended)
	return "run without " + path + " and put it back edited"
}

// saveDuringRun edits a file, and edits it again while tcb runs. It may then undo the second edit, which exposes an
// object that was compiled from one content and filed under the other.
func saveDuringRun(p *randomProject) string {
	path := p.pick(sourceFiles)
	p.save(path, p.edited(path))
	first, second := p.state(path), p.edited(path)
	reads, undo := 1+p.random.IntN(3), p.random.IntN(2) == 0
	if p.saveAfterReads(path, reads, func() { p.save(path, second) }, p.arguments()...) {
		p.savesDuringRun++
	}
	if undo {
		p.restore(first)
	}
	return fmt.Sprintf("save %s after read %d of a run; undone: %t", path, reads, undo)
}
