version: "2"
run:
  build-tags: [engine, source]
linters:
  enable: [depguard, errorlint, forbidigo, unconvert, unparam]
  settings:
    depguard:
      # The layers of docs/design.md, from the bottom.
      rules:
        leaves:
          files: ["**/toolchains/*.go", "**/images/*.go", "**/internal/adb/*.go", "**/internal/buildid/*.go", "**/internal/workdir/*.go", "**/internal/download/*.go", "**/internal/ui/*.go", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/tcb-dev/tcb
        facts:
          files: ["**/llb/*.go", "**/internal/abi/*.go", "**/internal/engine/*.go", "**/internal/ndk/*.go", "**/internal/sbom/*.go", "**/internal/remotecache/*.go", "**/internal/pins/*.go", "**/internal/apt/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/images
            - github.com/tcb-dev/tcb/toolchains
            - github.com/tcb-dev/tcb/internal/buildid
            - github.com/tcb-dev/tcb/internal/download
          deny:
            - pkg: github.com/tcb-dev/tcb
        store:
          files: ["**/internal/store/*.go", "**/internal/session/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/images
            - github.com/tcb-dev/tcb/toolchains
            - github.com/tcb-dev/tcb/llb
            - github.com/tcb-dev/tcb/internal/abi
            - github.com/tcb-dev/tcb/internal/apt
            - github.com/tcb-dev/tcb/internal/workdir
            - github.com/tcb-dev/tcb/internal/download
            - github.com/tcb-dev/tcb/internal/engine
            - github.com/tcb-dev/tcb/internal/ndk
            - github.com/tcb-dev/tcb/internal/ui
            - github.com/tcb-dev/tcb/internal/remotecache
            - github.com/tcb-dev/tcb/internal/source
          deny:
            - pkg: github.com/tcb-dev/tcb
        pass:
          files: ["**/internal/pass/**", "**/internal/memo/*.go", "**/internal/debugger/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/images
            - github.com/tcb-dev/tcb/toolchains
            - github.com/tcb-dev/tcb/internal/abi
            - github.com/tcb-dev/tcb/internal/debugger
            - github.com/tcb-dev/tcb/internal/download
            - github.com/tcb-dev/tcb/internal/ir
            - github.com/tcb-dev/tcb/internal/memo
            - github.com/tcb-dev/tcb/internal/pass/
            - github.com/tcb-dev/tcb/internal/session
            - github.com/tcb-dev/tcb/internal/ui
            - github.com/tcb-dev/tcb/internal/workdir
          deny:
            - pkg: github.com/tcb-dev/tcb
        lit:
          files: ["**/internal/lit/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/images
            - github.com/tcb-dev/tcb/toolchains
            - github.com/tcb-dev/tcb/internal/memo
            - github.com/tcb-dev/tcb/internal/pass
            - github.com/tcb-dev/tcb/internal/session
            - github.com/tcb-dev/tcb/internal/ui
          deny:
            - pkg: github.com/tcb-dev/tcb
        diagnose:
          files: ["**/internal/diagnose/*.go", "**/internal/ir/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/images
            - github.com/tcb-dev/tcb/internal/debugger
            - github.com/tcb-dev/tcb/internal/ir
            - github.com/tcb-dev/tcb/internal/pass
            - github.com/tcb-dev/tcb/internal/session
            - github.com/tcb-dev/tcb/internal/ui
          deny:
            - pkg: github.com/tcb-dev/tcb
        project:
          files: ["**/internal/project/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/images
            - github.com/tcb-dev/tcb/toolchains
            - github.com/tcb-dev/tcb/internal/abi
            - github.com/tcb-dev/tcb/internal/apt
            - github.com/tcb-dev/tcb/internal/debugger
            - github.com/tcb-dev/tcb/internal/diagnose
            - github.com/tcb-dev/tcb/internal/lit
            - github.com/tcb-dev/tcb/internal/ndk
            - github.com/tcb-dev/tcb/internal/pass
            - github.com/tcb-dev/tcb/internal/remotecache
            - github.com/tcb-dev/tcb/internal/session
            - github.com/tcb-dev/tcb/internal/source
            - github.com/tcb-dev/tcb/internal/store
            - github.com/tcb-dev/tcb/internal/ui
          deny:
            - pkg: github.com/tcb-dev/tcb
        workflows:
          files: ["**/internal/build/*.go", "**/internal/android/*.go", "**/internal/dap/*.go", "**/internal/frames/*.go", "**/internal/symbolize/*.go", "**/internal/trace/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/images
            - github.com/tcb-dev/tcb/toolchains
            - github.com/tcb-dev/tcb/internal/abi
            - github.com/tcb-dev/tcb/internal/adb
            - github.com/tcb-dev/tcb/internal/buildid
            - github.com/tcb-dev/tcb/internal/workdir
            - github.com/tcb-dev/tcb/internal/ndk
            - github.com/tcb-dev/tcb/internal/ui
            - github.com/tcb-dev/tcb/internal/session
            - github.com/tcb-dev/tcb/internal/debugger
            - github.com/tcb-dev/tcb/internal/download
            - github.com/tcb-dev/tcb/internal/frames
            - github.com/tcb-dev/tcb/internal/project
            - github.com/tcb-dev/tcb/internal/store
            - github.com/tcb-dev/tcb/llb
          deny:
            - pkg: github.com/tcb-dev/tcb
        above-workflows:
          files: ["**/internal/scaffold/*.go", "**/internal/shell/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/toolchains
            - github.com/tcb-dev/tcb/internal/android
            - github.com/tcb-dev/tcb/internal/pass
            - github.com/tcb-dev/tcb/internal/project
            - github.com/tcb-dev/tcb/internal/session
            - github.com/tcb-dev/tcb/internal/store
            - github.com/tcb-dev/tcb/internal/ui
          deny:
            - pkg: github.com/tcb-dev/tcb
        main:
          files: ["**/cmd/tcb/*.go"]
          list-mode: lax
          allow:
            - github.com/tcb-dev/tcb/internal/cli
            - github.com/tcb-dev/tcb/internal/ui
          deny:
            - pkg: github.com/tcb-dev/tcb
        engine:
          files: ["$all", "!**/internal/engine/*.go", "!**/llb/*.go", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/docker/docker
            - pkg: github.com/docker/cli
            - pkg: github.com/moby/buildkit
        cobra:
          files: ["$all", "!**/internal/cli/*.go", "!**/internal/manual/*.go"]
          list-mode: lax
          deny:
            - pkg: github.com/spf13/cobra
    forbidigo:
      forbid:
        - pattern: ^(os\.Std(in|out|err)|fmt\.Print(f|ln)?|print(ln)?)$
          msg: use the ui.UI that the command passes down
        - pattern: ^os\.Chdir$
          msg: resolve paths against project.Project.Dir
  exclusions:
    rules:
      # Only main packages and tests may use the process's own streams.
      - linters: [forbidigo]
        path: ^cmd/|^internal/(manual|pins|engine/seccompgen)/|_test\.go$
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
