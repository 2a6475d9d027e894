package discover

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// These match demangled names. The first group is the class.
var (
	newEntry      = regexp.MustCompile(`^(.*)::run\(llvm::(Function|Module|Loop|LoopNest|LazyCallGraph::SCC)(?: const)?&, llvm::AnalysisManager<`)
	legacyEntry   = regexp.MustCompile(`^(.*)::runOn(?:Function|MachineFunction|Module|Loop|SCC|BasicBlock|Region)\(llvm::`)
	consumerEntry = regexp.MustCompile(`^(.*)::Handle(?:TopLevelDecl|TranslationUnit)\(clang::`)
	actionEntry   = regexp.MustCompile(`^(.*)::CreateASTConsumer\(clang::`)
	// The new manager wraps each pass in a model, whose run stays a function in an optimised build too.
	modelRun   = regexp.MustCompile(`^llvm::detail::PassModel<llvm::(Function|Module|Loop|LoopNest|LazyCallGraph::SCC), (.*?), llvm::(?:PreservedAnalyses|AnalysisManager<).*>::run\(`)
	modelMade  = regexp.MustCompile(`^llvm::detail::PassModel<llvm::[\w:]+, (.*?), llvm::(?:PreservedAnalyses|AnalysisManager<).*>::PassModel\(`)
	modelTable = regexp.MustCompile(`^vtable for llvm::detail::PassModel<llvm::[\w:]+, (.*?), llvm::(?:PreservedAnalyses|AnalysisManager<)`)
	// An analysis is registered through a model, and asked for through getResult.
	analysisModel = regexp.MustCompile(`llvm::detail::AnalysisPassModel<llvm::[\w:]+, (.*?), llvm::(?:PreservedAnalyses|AnalysisManager<)`)
	analysisAsked = regexp.MustCompile(`>::getResult<(.*)>\(llvm::`)
	analysisKey   = regexp.MustCompile(`^(.*)::Key$`)
	anyName       = regexp.MustCompile(`.*`)
	// The classes of LLVM's headers that only hold other passes. Their code is compiled into every plugin.
	holder = regexp.MustCompile(`^(clang::|llvm::(detail::|PassManager<|\w+(Adaptor|Proxy|Impl)\b|(Require|Invalidate)AnalysisPass<|RepeatedPass<))`)
)

// own leaves out the functions of LLVM's own classes, and templates that only have a pass's lambda among their arguments.
func own(matches []match) []match {
	return slices.DeleteFunc(matches, func(m match) bool {
		class := m.groups[1]
		return holder.MatchString(class) || strings.Count(class, "<") != strings.Count(class, ">") || strings.Count(class, "(") != strings.Count(class, ")")
	})
}

func classes(matches []match) (names []string) {
	for _, m := range matches {
		names = append(names, m.groups[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var unitLevels = map[string]Level{"Module": Module, "LazyCallGraph::SCC": CGSCC, "Function": Function, "Loop": Loop, "LoopNest": Loop}

// holds reports whether a manager of one level can hold a pass of another, through adaptors.
func (l Level) holds(inner Level) bool {
	order := []Level{Module, CGSCC, Function, Loop}
	return slices.Index(order, l) <= slices.Index(order, inner)
}

// askedAnalyses returns the analyses that the plugin asks for, other than LLVM's.
func (s *symbols) askedAnalyses() []string {
	defined := s.definedAnalyses()
	return slices.DeleteFunc(classes(s.matching("9getResultI", analysisAsked)), func(class string) bool {
		return strings.HasPrefix(class, "llvm::") && !slices.Contains(defined, class)
	})
}

func (s *symbols) definedAnalyses() []string { return classes(s.matching("3KeyE", analysisKey)) }

func (s *symbols) registeredAnalyses() []string {
	return classes(s.matching("17AnalysisPassModel", analysisModel))
}

// newClasses is what the symbols tell of a plugin's passes for the new manager.
type newClasses struct {
	*symbols
	transforms, analyses, models, made []match
	// addsLLVMs says that it also puts passes of LLVM's in pipelines, which run none of its code.
	addsLLVMs bool
}

func (s *symbols) newClasses() newClasses {
	c := newClasses{symbols: s, made: s.matching("9PassModel", modelMade)}
	provided := append(s.registeredAnalyses(), s.definedAnalyses()...)
	for _, m := range own(s.matching("3runE", newEntry)) {
		if slices.Contains(provided, m.groups[1]) {
			c.analyses = append(c.analyses, m)
		} else {
			c.transforms = append(c.transforms, m)
		}
	}
	for _, m := range s.matching("9PassModel", modelRun) {
		// With the class first, as in the other matches.
		m.groups[1], m.groups[2] = m.groups[2], m.groups[1]
		switch class := m.groups[1]; {
		case holder.MatchString(class):
		case strings.HasPrefix(class, "llvm::") && !slices.Contains(classes(c.transforms), class):
			c.addsLLVMs = true
		default:
			c.models = append(c.models, m)
		}
	}
	return c
}

// added returns the class of the pass whose model has a table of virtual functions at an address.
func (c newClasses) added(address uint64) string {
	// An object points past its table's offset and type.
	const header = 16
	if match := modelTable.FindStringSubmatch(demangle.Filter(c.nameAt(address - header))); match != nil {
		return match[1]
	}
	return ""
}

// forName leaves out the classes that only other names stand for. added holds the classes that the probe saw each name add.
func (c newClasses) forName(name string, added map[string][]string) newClasses {
	// An adaptor may hold any of them.
	if slices.ContainsFunc(added[name], func(class string) bool { return class == "" || holder.MatchString(class) }) {
		return c
	}
	others := slices.Concat(slices.Collect(maps.Values(added))...)
	without := func(matches []match) []match {
		return slices.DeleteFunc(slices.Clone(matches), func(m match) bool {
			return slices.Contains(others, m.groups[1]) && !slices.Contains(added[name], m.groups[1])
		})
	}
	c.transforms, c.models, c.made = without(c.transforms), without(c.models), without(c.made)
	return c
}

// describe fills in where a pass of a name and a level may start.
func (c newClasses) describe(pass Pass) Pass {
	held := func(matches []match) []match {
		return slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return !pass.Level.holds(unitLevels[m.groups[2]]) })
	}
	within := func(matches []match) []uint64 { return addresses(held(matches)) }
	choices := [][]match{c.transforms, c.models, c.analyses}
	if strings.HasPrefix(pass.Name, "require<") {
		choices = [][]match{c.analyses}
	}
	for _, choice := range choices {
		if pass.Entries = c.locate(within(choice)); len(pass.Entries) > 0 {
			break
		}
	}
	if strings.HasPrefix(pass.Name, "require<") {
		return pass
	}
	pass.Doors = modelDoors(held(c.models))
	if models := within(c.models); !c.addsLLVMs && len(models) > 0 {
		pass.Runs = slices.Concat(models, within(c.transforms))
		// An optimised build has inlined some of the constructors.
		if len(c.transforms) >= len(c.models) {
			pass.Adds = addresses(c.made)
		}
	}
	return pass
}

// skipsOptnone reports whether one of the passes lacks isRequired.
func (c newClasses) skipsOptnone() bool {
	var required []string
	for _, m := range c.matching("10isRequired", anyName) {
		required = append(required, strings.TrimSuffix(m.groups[0], "::isRequired()"))
	}
	return !c.defines("21RequiredPassInfoMixin") && slices.ContainsFunc(c.transforms, func(m match) bool { return !slices.Contains(required, m.groups[1]) })
}
