package pass

import (
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
)

// Under AddressSanitizer, LLVM's Allocator.h marks new memory as unusable until it hands that out. LLVM's own copy of the code
// would hand it out still marked, so the plugin's marks nothing.
var sanitizerFlags = []string{"-fsanitize=address", "-D__asan_poison_memory_region=__asan_unpoison_memory_region"}

// LLVM and the C++ library are not instrumented, and tcb handles new, delete and signals. The sanitizer's own report is not shown.
const sanitizerOptions = "ASAN_OPTIONS=detect_leaks=0:detect_container_overflow=0:detect_odr_violation=0:alloc_dealloc_mismatch=0:" +
	"new_delete_type_mismatch=0:verify_asan_link_order=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0:" +
	"detect_stack_use_after_return=1:abort_on_error=1:symbolize=0:log_path=" + session.Scratch + "/sanitizer"

// instrumented reports whether the pass is compiled with AddressSanitizer.
func (r Request) instrumented() bool {
	return r.Sanitize && r.Source.Kind != compile.Plugin && r.Source.Kind != compile.None
}

// environment returns the variables with which a program loads some of tcb's libraries first, and can load the plugins.
func (j *Job) environment(preload ...string) []string {
	env := []string{}
	if j.instrumented() {
		preload = append(preload, "/usr/lib/llvm-16/lib/clang/16/lib/linux/libclang_rt.asan-"+j.Machine()+".so")
		env = append(env, sanitizerOptions)
	}
	if len(preload) > 0 {
		env = append(env, "LD_PRELOAD="+strings.Join(preload, ":"))
	}
	return env
}

// wrapper starts a command that gives a program that environment.
func (j *Job) wrapper(preload ...string) []string {
	env := j.environment(preload...)
	switch {
	case j.instrumented():
		// The sanitizer of clang 16 cannot start with the widest address randomisation of newer kernels.
		return slices.Concat([]string{"setarch", "-R", "env"}, env)
	case len(env) > 0:
		return append([]string{"env"}, env...)
	}
	return nil
}
