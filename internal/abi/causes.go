package abi

import (
	"debug/elf"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"
)

// Parts of mangled names.
const (
	checksOn   = "_ZN4llvm23EnableABIBreakingChecksE"
	checksOff  = "_ZN4llvm24DisableABIBreakingChecksE"
	passType   = "_ZTIN4llvm4PassE"
	libcxxMark = "St3__1"
	newABIMark = "cxx11"
	newABITag  = "B5cxx11"
)

var (
	onlyWithAssertions = regexp.MustCompile(`(?i)::(dump\w*|\w*verify\w*|assert\w*|\w*DebugType\w*|DebugFlag)(\(|$)`)
	oldABIType         = regexp.MustCompile(`std::(string|basic_string<|list<)`)
)

// checkSymbols files each symbol that will not resolve under its cause.
func (c *checker) checkSymbols() {
	facts := sync.OnceValue(c.buildFacts)
	for _, object := range c.added {
		for _, symbol := range object.imports {
			if !c.process.resolves(symbol) {
				c.explain(object, symbol, facts())
			}
		}
	}
}

type buildFacts struct {
	hostLibcxx, hostNewABI, hostAssertions, pluginLibcxx bool
	// untagged holds opt's names as the old string ABI would spell them.
	untagged map[string]bool
}

func (c *checker) buildFacts() buildFacts {
	facts := buildFacts{
		hostLibcxx:     c.hostMentions(libcxxMark),
		hostNewABI:     c.hostMentions(newABIMark),
		hostAssertions: c.hostMentions("__assert_fail"),
		pluginLibcxx:   c.plugin.mentions(libcxxMark),
		untagged:       map[string]bool{},
	}
	for _, object := range c.host {
		for _, symbol := range object.symbols {
			if strings.Contains(symbol.Name, newABITag) {
				facts.untagged[strings.ReplaceAll(symbol.Name, newABITag, "")] = true
			}
		}
	}
	return facts
}

func (c *checker) explain(object *Object, symbol elf.Symbol, facts buildFacts) {
	name := symbol.Name
	shown := demangle.Filter(name, demangle.MaxLength(12))
	ofLLVM := strings.Contains(name, "4llvm") || strings.HasPrefix(name, "LLVM")
	newABI := strings.Contains(name, newABIMark)
	oldABI := facts.untagged[name] || ofLLVM && oldABIType.MatchString(shown)
	library := c.process.Library(symbol.Library)
	switch {
	case name == checksOn && !c.hostDefines(name):
		c.problem("abi-breaking-checks", "the plugin's headers have LLVM_ABI_BREAKING_CHECKS on, and opt has them off",
			rebuild+"; or use an opt with them on: tcb build llvm --debug --abi-checks on", shown)
	case name == checksOff && !c.hostDefines(name):
		c.problem("abi-breaking-checks", "the plugin's headers have LLVM_ABI_BREAKING_CHECKS off, and opt has them on",
			rebuild+"; or use an opt with them off (FORCE_OFF): tcb build llvm --debug", shown)
	case strings.HasPrefix(name, "_ZTI") && ofLLVM && !c.hostDefines(passType):
		c.problem("rtti", "the plugin has RTTI on, and opt has it off",
			"compile the plugin with -fno-rtti; or use an opt with RTTI: tcb build llvm --debug --cmake LLVM_ENABLE_RTTI=ON", shown)
	case facts.hostLibcxx != facts.pluginLibcxx && (strings.Contains(shown, "std::") || newABI || oldABI):
		c.libraryProblem(shown)
	case ofLLVM && newABI && !facts.hostNewABI, oldABI && facts.hostNewABI:
		want := 0
		if facts.hostNewABI {
			want = 1
		}
		c.problem("cxx-abi", fmt.Sprintf("the plugin has _GLIBCXX_USE_CXX11_ABI=%d, and opt has %d", 1-want, want),
			fmt.Sprintf("compile the plugin with -D_GLIBCXX_USE_CXX11_ABI=%d", want), shown)
	case ofLLVM && c.otherMajor():
		c.majorProblem(shown)
	case library != nil && len(library.versions) > 0 && !slices.Contains(library.versions, symbol.Version):
		c.versionProblem(object, library, symbol.Version, shown)
	case ofLLVM && onlyWithAssertions.MatchString(shown) && !facts.hostAssertions:
		c.problem("assertions", "the plugin calls functions that LLVM has only with assertions on, and opt has them off",
			"compile the plugin with -DNDEBUG and use print() in place of dump(); or use an opt with assertions: tcb build llvm --debug", shown)
	case ofLLVM:
		c.problem("undefined-symbol", "opt lacks symbols of LLVM that the plugin uses; tcb cannot tell why, but the usual cause is headers of another major",
			rebuild, shown)
	case len(c.process.Missing) > 0:
		c.problem("undefined-symbol", "nothing defines these symbols; they may be in the missing library", "supply that library", shown)
	default:
		c.problem("undefined-symbol", "nothing defines these symbols, which are not LLVM's", "define them, or add the file or library that does to the plugin's build; if another plugin does, give that with --load", shown)
	}
}

func (c *checker) libraryProblem(symbols ...string) {
	plugin, opt := "libc++", "libstdc++"
	if c.hostMentions(libcxxMark) {
		plugin, opt = opt, plugin
	}
	c.problem("cxx-library", fmt.Sprintf("the plugin uses %s, and opt uses %s", plugin, opt), "compile the plugin with -stdlib="+opt, symbols...)
}
