package discover

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
)

// examination is one look at a plugin.
type examination struct {
	Finder
	*symbols
	plugin Plugin
	trace  *memo.Trace
	// unresolved is a function that the probes could not bind.
	unresolved string
}

func (e *examination) run(ctx context.Context, asked []string) (found Findings, err error) {
	file, err := e.open(e.plugin.Path)
	if err != nil {
		return found, fmt.Errorf("cannot read %s: %w", e.plugin.Name, err)
	}
	e.symbols = readSymbols(file)
	program := images.Opt
	if e.uses("N5clang") {
		program = images.Clang
	}
	if e.plugin.Foreign {
		if found.Failure, err = e.check(ctx, program); found.Failure != "" || err != nil {
			// The cause may be a missing library, which no trace has seen.
			e.trace.Unsure()
			return found, err
		}
	}
	found, err = e.register(ctx, program, asked)
	if reason, ok := errors.AsType[loadFailure](err); ok {
		if found.Failure, _ = e.check(ctx, program); found.Failure == "" {
			found.Failure = fmt.Sprintf("%s cannot load %s: %s", filepath.Base(program), e.plugin.Name, reason)
		}
		return Findings{Failure: found.Failure, Words: e.strings()}, ctx.Err()
	}
	found.Undefined = e.unresolved
	return found, err
}

// ask runs a manager's probe on the plugin.
func (e *examination) ask(ctx context.Context, program string, manager Manager, request probeRequest) ([]record, error) {
	request.libraries = e.libraries()
	records, err := e.probe(ctx, program, manager, request, e.trace)
	for _, r := range records {
		if _, symbol, ok := strings.Cut(r.field(1), "undefined symbol: "); ok && r[0] == "undefined" {
			e.unresolved = demangle.Filter(symbol)
		}
	}
	return records, err
}

func (e *examination) register(ctx context.Context, program string, asked []string) (found Findings, err error) {
	found = Findings{Registered: map[Manager]*Registered{}, DebugFlag: e.debugFlag(), UsesTarget: e.mentions("19TargetTransformInfo", "19MachineFunctionPass")}
	if program == images.Clang {
		found.Registered[Frontend], err = e.frontend(ctx)
		return found, err
	}
	modern := e.defines(compile.EntryPoint)
	if modern {
		found.Asks, found.Provides = e.askedAnalyses(), e.registeredAnalyses()
		if found.Registered[New], err = e.newPasses(ctx, asked); err != nil {
			return found, err
		}
	}
	if !modern || asked == nil && e.uses("12PassRegistry12registerPass", "addGlobalExtension") {
		found.Registered[Legacy], err = e.legacyPasses(ctx)
	}
	return found, err
}

func (e *examination) libraries() (paths []string) {
	for _, library := range e.plugin.Needs {
		paths = append(paths, library.Path)
	}
	return append(paths, e.plugin.Path)
}

// check returns every cause that the files show for which the plugin will not load.
func (e *examination) check(ctx context.Context, program string) (string, error) {
	manifest := e.Session.Image.Manifest
	if program == images.Clang && !manifest.Has("clang") {
		return fmt.Sprintf("%s is a plugin for clang, and %s has no clang of its own; use a packaged toolchain, or add one with: tcb build llvm --version %d --debug --with clang",
			e.plugin.Name, manifest.ShortName(), manifest.Major()), nil
	}
	files := e.Session.Files(ctx)
	var plugins []*abi.Plugin
	for _, path := range e.libraries() {
		plugin, err := abi.ReadPlugin(files, path)
		if err != nil {
			return "", err
		}
		plugins = append(plugins, plugin)
	}
	verdict, err := abi.Check(files, program, manifest.Major(), plugins[len(plugins)-1], plugins[:len(plugins)-1]...)
	if e.plugin.Given {
		verdict = verdict.AsLibrary()
	}
	if err != nil || verdict.Compatible {
		return "", err
	}
	return fmt.Sprintf("%s will not load into %s:\n%s", e.plugin.Name, manifest.ShortName(), strings.TrimRight(verdict.String(), "\n")), nil
}

// debugFlag goes by the accessors that the plugin calls. IRBuilder copies locations without reading them.
func (e *examination) debugFlag() string {
	switch {
	case e.mentions("10DIVariable7getName", "10DIVariable7getLine", "20DbgVariableIntrinsic11getVariable", "17DbgVariableRecord11getVariable"):
		return "-g"
	case e.mentions("8DebugLoc7getLine", "8DebugLoc6getCol", "10DILocation7getLine", "10DILocation11getFilename", "12DISubprogram7getLine", "7DIScope11getFilename"),
		e.mentions("11Instruction11getDebugLoc") && !e.mentions("13IRBuilderBase", "11setDebugLoc"):
		return "-gline-tables-only"
	}
	return ""
}

func (e *examination) frontend(ctx context.Context) (*Registered, error) {
	if !e.Session.Image.Manifest.Has("clang") {
		return nil, loadFailure("there is no clang")
	}
	records, err := e.ask(ctx, images.Clang, Frontend, probeRequest{})
	starts := addresses(own(e.matching("Handle", consumerEntry)))
	created := addresses(own(e.matching("17CreateASTConsumer", actionEntry)))
	if len(starts) == 0 {
		starts = created
	}
	registered := &Registered{}
	for _, r := range records {
		if r[0] == "pass" {
			registered.Passes = append(registered.Passes, Pass{Name: r.field(1), Level: Module, Entries: e.locate(starts), Runs: append(created, starts...)})
		}
	}
	return registered, err
}
