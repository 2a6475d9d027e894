package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

// DatabaseName is the usual name of a compilation database.
const DatabaseName = "compile_commands.json"

const maxDatabaseSize, maxUnits = 256 << 20, 20_000

// readDatabase returns the C and C++ files of a compilation database. A file that is compiled twice counts with its first entry.
func (in *Input) readDatabase(path string) (units []Unit, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxDatabaseSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for a %s", path, maxDatabaseSize>>20, DatabaseName)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var entries []struct {
		compile.Command
		Line string `json:"command"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &entries); err != nil {
		return nil, fmt.Errorf("%s is not a compilation database, which is a JSON list of entries with a directory, a file and a command: %w", path, err)
	}
	if len(entries) > maxUnits {
		return nil, fmt.Errorf("%s has more than the limit of %d entries; give one with only the files to link", path, maxUnits)
	}
	seen, skipped := map[string]bool{}, 0
	for _, entry := range entries {
		dir := session.Abs(filepath.Dir(path), cmp.Or(entry.Directory, ".")+"/.")
		unit := Unit{Path: session.Abs(dir, entry.File), Dir: dir}
		if !unit.isSource() {
			skipped++
		}
		// tcb pass build adds the pass's own files to a database.
		if seen[unit.Path] || !unit.isSource() || entry.IsOwn() {
			continue
		}
		seen[unit.Path] = true
		args := entry.Arguments
		if len(args) == 0 {
			if args, err = shlex.Split(entry.Line); err != nil || len(args) == 0 {
				return nil, fmt.Errorf("%s has no command that can be read for %s", path, entry.File)
			}
		}
		for _, needed := range []string{dir, unit.Path} {
			if _, err := os.Stat(needed); err != nil {
				return nil, fmt.Errorf("%s names %s, which does not exist; run the project's build, or write the file again on this machine", path, needed)
			}
		}
		unit.Flags, unit.Reads = entryFlags(dir, args)
		units = append(units, unit)
	}
	if len(units) == 0 {
		return nil, fmt.Errorf("%s lists no C or C++ file, other than a pass's own", path)
	}
	if skipped > 0 {
		in.Notes = append(in.Notes, fmt.Sprintf("%d entries of %s are neither C nor C++, and are left out", skipped, filepath.Base(path)))
	}
	return units, nil
}

// entryFlags returns what an entry's command says of its file's meaning, and the paths that it names.
func entryFlags(dir string, args []string) (flags, reads []string) {
	if slices.Contains([]string{"ccache", "sccache", "distcc"}, filepath.Base(args[0])) && len(args) > 1 {
		args = args[1:]
	}
	flags = compile.MeaningFlags(args[1:])
	// The flags stay as they are, so that __FILE__ and the debug information do too.
	_, reads = compile.ResolveFlags(dir, flags)
	// A C++ driver takes a .c file as C++.
	if strings.Contains(filepath.Base(args[0]), "++") {
		flags = append([]string{"-x", "c++"}, flags...)
	}
	return flags, append(reads, dir)
}
