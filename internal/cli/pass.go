package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

func passCommand(u *ui.UI) *cobra.Command {
	return group(u, "pass", "Build, run, debug and check LLVM passes", passBuildCommand(u), passRunCommand(u), passDebugCommand(u), passCheckCommand(u))
}

// sourceFlags say how a pass is compiled.
type sourceFlags struct {
	toolchain      project.SessionFlags
	defines, flags []string
}

func (o *sourceFlags) bind(cmd *cobra.Command, u *ui.UI) {
	bindSession(cmd, u, &o.toolchain)
	cmd.Flags().StringArrayVarP(&o.defines, "define", "D", nil, "`NAME=VALUE`: a macro for C++ files, an option for CMake, a variable for make")
	cmd.Flags().StringArrayVar(&o.flags, "cxxflag", nil, "a `flag` for the compiler, as in --cxxflag=-Iinclude")
}

// complete takes the flags that are not given from a file, and returns its source.
func (o *sourceFlags) complete(file project.File) []string {
	o.defines, o.flags = project.Or(o.defines, file.Pass.Define), project.Or(o.flags, file.Pass.CXXFlag)
	return file.AbsAll(file.Pass.Source)
}

func (o *sourceFlags) source(p *project.Project, names []string) (pass.Source, error) {
	source, err := pass.FindSource(p.Dir, names)
	source.Defines, source.Flags = o.defines, o.flags
	if err != nil || source.Kind == pass.Files {
		return source, err
	}
	if source.Kind == pass.Plugin && len(o.defines)+len(o.flags) > 0 {
		return source, usage("%s is built already, so -D and --cxxflag cannot change it", names[0])
	}
	for _, define := range o.defines {
		if strings.Index(define, "=") < 1 || strings.HasPrefix(define, "-") {
			return source, usage("for a project, -D takes NAME=VALUE, not %q", define)
		}
	}
	return source, nil
}

// jobFlags say how a pass is run.
type jobFlags struct {
	sourceFlags
	passes  []string
	inClang bool
}

func (o *jobFlags) bind(cmd *cobra.Command, u *ui.UI) {
	o.sourceFlags.bind(cmd, u)
	cmd.Flags().StringArrayVar(&o.passes, "pass", nil, "the `name` of a pass to run; repeat it for a pipeline, which may have LLVM's own passes too")
}

// complete fills in from tcb.toml what the command line leaves open, and returns the table that it used. That describes
// the file's own source, so it does not apply to another.
func (o *jobFlags) complete(p *project.Project, own, optArgs *[]string) (project.Pass, error) {
	if len(*own) > 1 {
		return project.Pass{}, nil
	}
	file, err := p.File()
	if err != nil {
		return project.Pass{}, err
	}
	table := file.Pass
	if len(*own) == 1 {
		table.Function = ""
	}
	input := project.Or(*own, []string{file.Abs(table.Input)})[0]
	if len(table.Source) == 0 || input == "" {
		return table, usage("give the pass's source and then the input, or name them in tcb.toml, which tcb init writes")
	}
	*own, *optArgs = append(o.sourceFlags.complete(file), input), project.Or(*optArgs, table.Args)
	o.passes = project.Or(o.passes, table.Pass)
	return table, nil
}

func splitAtDash(cmd *cobra.Command, args []string) (own, rest []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// with runs a function with the job that the arguments describe, in an open session.
func (o *jobFlags) with(ctx context.Context, u *ui.UI, p *project.Project, own, optArgs []string, debugging bool, run func(pass.Job, *session.Session) error) (err error) {
	job := pass.Job{OptArgs: optArgs, InClang: o.inClang}
	for _, name := range o.passes {
		if strings.ContainsAny(name, "(<") {
			job.Passes = append(job.Passes, name)
		} else {
			job.Passes = append(job.Passes, strings.Split(strings.TrimLeft(name, "-"), ",")...)
		}
	}
	if job.Source, err = o.source(p, own[:len(own)-1]); err != nil {
		return err
	}
	if job.Input, err = pass.FindInput(p.Dir, own[len(own)-1]); err != nil {
		return err
	}
	if job.Source.Kind == pass.Plugin {
		if job.Built, err = abi.ReadPlugin(abi.Host{}, p.Abs(own[0])); err != nil {
			return err
		}
	}
	if o.inClang && (!job.Input.NeedsClang || len(job.Passes) > 0) {
		return usage("--in clang takes a C or C++ input and no --pass, since clang runs the passes that hook its pipeline")
	}
	var tools []string
	if job.Input.NeedsClang {
		tools = []string{"clang"}
	}
	s, spec, closeStore, err := openToolchain(ctx, u, p, o.toolchain, project.Needs{Tools: tools, Debugger: debugging})
	if err != nil {
		return err
	}
	defer closeStore()
	image := spec.Image
	if o.inClang && !image.Manifest.Has("clang") {
		return fmt.Errorf("%s has no clang; use a packaged toolchain, or add one with: tcb build llvm --version %d --debug --with clang", image.Manifest.ShortName(), image.Manifest.Major())
	}
	if job.Input.NeedsClang && !image.Manifest.Has("clang") {
		if job.IR, err = borrowClang(ctx, u, s, spec, job.Input); err != nil {
			return err
		}
	}
	return inSession(ctx, project.Host(s, u), spec, job.Reads(), func(open *session.Session) error { return run(job, open) })
}

// borrowClang compiles an input with the packaged clang of an image's major.
func borrowClang(ctx context.Context, u *ui.UI, s store.Store, spec session.Spec, input pass.Input) (ir []byte, err error) {
	image := spec.Image
	major := image.Manifest.Major()
	if release, _ := toolchains.Find(major); !release.Packaged {
		return nil, fmt.Errorf("a C or C++ input needs a clang %d, which %s lacks and Debian does not package; give IR, or add one with: tcb build llvm --version %[1]d --debug --with clang",
			major, image.Manifest.ShortName())
	}
	packaged, err := s.Choose(ctx, "llvm-"+strconv.Itoa(major)+"-packaged", nil)
	if err != nil {
		return nil, err
	}
	spec.Image = packaged
	err = inSession(ctx, project.Host(s, u), spec, []string{input.Path}, func(open *session.Session) error {
		ir, err = pass.EmitIR(ctx, open, input)
		return err
	})
	return ir, err
}
