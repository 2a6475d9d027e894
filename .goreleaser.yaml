version: 2
project_name: tcb

before:
  hooks:
    - go run ./internal/manual bin/share
    - sh -ec 'gzip -9nf bin/share/man/*.1; scripts/notices.sh >bin/share/NOTICES'

builds:
  - main: ./cmd/tcb
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    ldflags: [-s -w]
    flags: [-trimpath]

archives:
  - files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs
      - { src: bin/share, dst: . }
      - examples/*.{c,cpp,ll}
      - examples/*/{*.c,*.cpp,*.toml,CMakeLists.txt,Makefile}

nfpms:
  - formats: [deb]
    maintainer: The tcb project
    description: Build pinned LLVM toolchains, and debug passes and Android programs with them
    license: Apache-2.0
    section: devel
    suggests: [docker.io, adb]
    contents:
      - { src: bin/share/man/*, dst: /usr/share/man/man1/ }
      - { src: bin/share/completions/tcb.bash, dst: /usr/share/bash-completion/completions/tcb }
      - { src: bin/share/completions/_tcb, dst: /usr/share/zsh/vendor-completions/_tcb }
      - { src: bin/share/completions/tcb.fish, dst: /usr/share/fish/vendor_completions.d/tcb.fish }
      - { src: bin/share/NOTICES, dst: /usr/share/doc/tcb/NOTICES }
      - { src: LICENSE, dst: /usr/share/doc/tcb/copyright }
      - { src: docs/*, dst: /usr/share/doc/tcb/ }

changelog:
  disable: true
