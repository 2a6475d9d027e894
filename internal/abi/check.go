package abi

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/toolchains"
)

// Problem is one reason why a plugin will not work.
type Problem struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
	// Symbols are those that will not resolve for this reason, demangled.
	Symbols []string `json:"symbols,omitempty"`
}

// Verdict says whether a plugin will load.
type Verdict struct {
	Compatible bool      `json:"compatible"`
	Problems   []Problem `json:"problems"`
	// Unknown lists what the files do not tell.
	Unknown []string `json:"unknown"`
}

// Symbols that show what a file does.
const (
	pluginEntry  = "llvmGetPassPluginInfo"
	addOption    = "_ZN4llvm2cl6Option11addArgumentEv"
	valueName    = "_ZNK4llvm5Value7getNameEv"
	lazyOptions  = "_ZN4llvm16initDebugOptionsEv"
	registerPass = "_ZN4llvm12PassRegistry12registerPassERKNS_8PassInfoEb"
)

const rebuild = "build it from source against this LLVM: tcb pass build SOURCE"

type checker struct {
	plugin  *Plugin
	process *Process
	// host is opt with its libraries, and added is the plugin with those that it brings.
	host, added []*Object
	major       int
	verdict     Verdict
}

// Check judges a plugin against an opt. major is opt's, or 0 to read it from the files. loaded are plugins that opt has loaded before.
func Check(system System, opt string, major int, plugin *Plugin, loaded ...*Plugin) (Verdict, error) {
	process, err := Load(system, opt)
	if err != nil {
		return Verdict{}, err
	}
	c := &checker{plugin: plugin, process: process, host: slices.Clone(process.Objects), major: major}
	c.verdict = Verdict{Problems: []Problem{}, Unknown: []string{}}
	switch program := c.host[0]; {
	case len(process.Missing) > 0:
		return Verdict{}, fmt.Errorf("%s cannot start itself: %s is not found; set LD_LIBRARY_PATH as you do to run it", opt, process.Missing[0].Name)
	case !c.hostMentions("4llvm"):
		return Verdict{}, fmt.Errorf("%s offers no LLVM symbols to plugins: it is not an opt, or was built without plugin support", opt)
	case plugin.Arch() != program.Arch():
		c.problem("architecture", fmt.Sprintf("the plugin is for %s, and opt for %s", plugin.Arch(), program.Arch()), rebuild)
		return c.verdict, nil
	}
	if c.major == 0 {
		c.major = hostMajor(system, c.host)
	}
	for _, other := range loaded {
		process.open(other.Object, c.host[0])
	}
	c.added = process.open(plugin.Object, c.host[0])
	c.checkMajor()
	c.checkLibraries()
	c.checkCopies()
	c.checkSymbols()
	c.checkEntry()
	c.verdict.Compatible = len(c.verdict.Problems) == 0
	return c.verdict, nil
}

func (c *checker) problem(kind, detail, fix string, symbols ...string) {
	i := slices.IndexFunc(c.verdict.Problems, func(p Problem) bool { return p.Kind == kind && p.Detail == detail })
	if i < 0 {
		i = len(c.verdict.Problems)
		c.verdict.Problems = append(c.verdict.Problems, Problem{Kind: kind, Detail: detail, Fix: fix})
	}
	c.verdict.Problems[i].Symbols = append(c.verdict.Problems[i].Symbols, symbols...)
}

func (c *checker) unknown(text string) {
	c.verdict.Unknown = append(c.verdict.Unknown, "cannot tell "+text)
}

func (c *checker) hostDefines(name string) bool {
	return slices.ContainsFunc(c.host, func(o *Object) bool { return o.defines(name) })
}

// hostMentions looks only at the objects that hold LLVM.
func (c *checker) hostMentions(part string) bool {
	return slices.ContainsFunc(c.host, func(o *Object) bool { return (o.defines(addOption) || o.defines(valueName)) && o.mentions(part) })
}

var majorInConfig = regexp.MustCompile(`define LLVM_VERSION_MAJOR (\d+)`)

func hostMajor(system System, host []*Object) int {
	for _, object := range host {
		if major := majorIn(object.Soname); major != 0 {
			return major
		}
	}
	header := readSmall(system, path.Join(host[0].Path, "../../include/llvm/Config/llvm-config.h"))
	if match := majorInConfig.FindSubmatch(header); match != nil {
		major, _ := strconv.Atoi(string(match[1]))
		return major
	}
	return 0
}

func (c *checker) otherMajor() bool {
	return c.major != 0 && c.plugin.major != 0 && c.major != c.plugin.major
}

func (c *checker) majorProblem(symbols ...string) {
	c.problem("llvm-major",
		fmt.Sprintf("the plugin was built for LLVM %d (%s), and opt is LLVM %d", c.plugin.major, c.plugin.majorEvidence, c.major),
		fmt.Sprintf("use an LLVM %d, or %s", c.plugin.major, rebuild), symbols...)
}

func (c *checker) checkMajor() {
	switch {
	case c.otherMajor():
		c.majorProblem()
	case c.plugin.major == 0:
		c.unknown("which LLVM major the plugin was built for; one for another major may load and then misbehave")
	case c.major == 0:
		c.unknown(fmt.Sprintf("which LLVM major this opt is; the plugin was built for %d", c.plugin.major))
	}
}

func (c *checker) checkLibraries() {
	for _, need := range c.process.Missing {
		detail := fmt.Sprintf("%s needs %s, which is not found where opt runs", path.Base(need.By.Path), need.Name)
		switch {
		case strings.HasPrefix(need.Name, "libLLVM"):
			c.problem("missing-library", detail, unlink)
		case strings.HasPrefix(need.Name, "libc++") && !c.hostMentions(libcxxMark):
			c.libraryProblem()
		default:
			c.problem("missing-library", detail, "put it beside the plugin and link with -Wl,-rpath,'$ORIGIN', or "+rebuild)
		}
	}
	for _, object := range c.added {
		for _, need := range object.versionNeeds {
			library := c.process.Library(need.Name)
			for _, version := range need.Needs {
				if library != nil && len(library.versions) > 0 && version.Flags&weakVersion == 0 && !slices.Contains(library.versions, version.Dep) {
					c.versionProblem(object, library, version.Dep)
				}
			}
		}
	}
}

const weakVersion = 2

func (c *checker) versionProblem(object, library *Object, version string, symbols ...string) {
	c.problem("symbol-version",
		fmt.Sprintf("%s needs version %s, which %s does not have", path.Base(object.Path), version, library.Path),
		"it was built against another release of that library; "+rebuild, symbols...)
}

const unlink = "take LLVM's libraries off the plugin's link line ($(llvm-config --libs), -lLLVM…, target_link_libraries(… LLVMCore)), since opt provides them; tcb pass build does so by itself"

// checkCopies looks for a second LLVM, whose options would be registered twice.
func (c *checker) checkCopies() {
	const effect = `; opt aborts with "Option '…' registered more than once", or never sees the pass`
	for _, object := range c.added {
		core, support := object.defines(valueName), object.defines(addOption)
		name := "LLVMSupport"
		if core {
			name = "LLVMCore and LLVMSupport"
		}
		switch {
		case object != c.plugin.Object && (core || support):
			c.problem("duplicate-llvm", fmt.Sprintf("the plugin loads %s, a second LLVM beside opt's own%s", object.Path, effect), unlink)
		case core || support && !object.defines(lazyOptions):
			c.problem("duplicate-llvm", fmt.Sprintf("the plugin has its own copy of %s linked in%s", name, effect), unlink)
		case object != c.plugin.Object || !c.plugin.hasOptionParser:
		case !support && !object.defines(pluginEntry) && !object.uses(registerPass):
			c.problem("duplicate-llvm", "the plugin has a private copy of LLVM linked in, and registers its pass there, where opt never sees it", unlink)
		default:
			c.unknown("whether the part of LLVM that is linked into the plugin does harm; to be safe, " + unlink)
		}
	}
}

func (c *checker) checkEntry() {
	switch modern := c.plugin.defines(pluginEntry); {
	case modern || c.plugin.hasOptionParser:
	case !c.plugin.mentions("4llvm"):
		c.problem("not-a-plugin", "the library uses nothing of LLVM and has no "+pluginEntry, "give the library that holds the pass")
	case c.major > toolchains.LastLegacyMajor && c.plugin.uses(registerPass) && !c.plugin.mentions("19MachineFunctionPass"):
		c.problem("pass-manager", fmt.Sprintf("the plugin has only legacy passes, which LLVM %d's opt does not run", c.major),
			fmt.Sprintf("use LLVM %d, the last that runs them, or port the pass to the new pass manager", toolchains.LastLegacyMajor))
	}
}

// AsLibrary returns the verdict for a library that a plugin needs, and that need not hold a pass itself.
func (v Verdict) AsLibrary() Verdict {
	v.Problems = slices.DeleteFunc(slices.Clone(v.Problems), func(p Problem) bool { return p.Kind == "not-a-plugin" })
	v.Compatible = len(v.Problems) == 0
	return v
}

// String writes the verdict for people.
func (v Verdict) String() string {
	const shownSymbols = 20
	var text strings.Builder
	for _, p := range v.Problems {
		fmt.Fprintf(&text, "  %s: %s\n", p.Kind, p.Detail)
		for _, symbol := range p.Symbols[:min(len(p.Symbols), shownSymbols)] {
			fmt.Fprintf(&text, "      undefined: %s\n", symbol)
		}
		if len(p.Symbols) > shownSymbols {
			fmt.Fprintf(&text, "      and %d more, which tcb pass check --json lists\n", len(p.Symbols)-shownSymbols)
		}
		fmt.Fprintf(&text, "    fix: %s\n", p.Fix)
	}
	for _, unknown := range v.Unknown {
		fmt.Fprintf(&text, "  %s\n", unknown)
	}
	return text.String()
}
