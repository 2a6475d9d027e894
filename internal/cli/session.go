package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

const cacheUsage = "look for built images in this `repository` or directory (default: TCB_CACHE, or tcb.toml)"

// bindSession binds the flags that every session takes. Project.Session resolves them.
func bindSession(cmd *cobra.Command, u *ui.UI, o *project.SessionFlags) {
	f := cmd.Flags()
	f.StringVar(&o.Toolchain, "toolchain", "", "`image` to use: a tag, a key prefix, or a short name such as llvm-10-debug (default: TCB_TOOLCHAIN, tcb.toml, or the only toolchain)")
	f.StringVar(&o.Cache, "cache", "", cacheUsage)
	f.StringArrayVar(&o.Env, "env", nil, "set a variable in the session, as `NAME[=VALUE]`; NAME alone passes on your own value; repeatable")
	f.StringArrayVar(&o.Mount, "mount", nil, "make a file or directory visible in the session at its own path, as `PATH[:rw]`; read-only without :rw; repeatable")
	_ = cmd.RegisterFlagCompletionFunc("toolchain", completeToolchain(u))
}
