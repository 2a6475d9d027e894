export CGO_ENABLED := 0
# Downloads come from the machine's own Debian mirror.
export TCB_PUBLIC_HOSTS ?= off

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tcb-dev
TEST_PACKAGES := python3 gcc libc6-dev binutils git libc++-16-dev clangd-16 emacs-nox elpa-dap-mode neovim apache2-utils podman
GO_TEST := TCB_TEST_LLVM10="$$(scripts/llvm10.sh "$(TOOLS)/llvm10")" scripts/with-engine.sh go test -count=1

.PHONY: build install demo test test-source test-race test-faults test-changes test-foreign test-engines bench bench-device bench-pull device device-stop lint pins manual release

build:
	go build -o bin/tcb ./cmd/tcb

install:
	go install ./cmd/tcb

demo: build
	scripts/with-engine.sh bin/tcb build llvm --version 11 --debug
	cd examples && ../scripts/with-engine.sh ../bin/tcb pass debug count.cpp two.ll --toolchain llvm-11-debug --batch -x bt -x 'print F'

test:
	scripts/apt-install.sh $(TEST_PACKAGES)
	python3 -B -m unittest discover -s tests/recipe
	$(GO_TEST) -tags engine -timeout 60m -v ./...

# RUN narrows it, as in: make test-source RUN=TestFromSource/11
test-source:
	scripts/apt-install.sh $(TEST_PACKAGES) openssl qemu-system-arm cpio socat bear dpkg-dev
	$(GO_TEST) -tags engine,source -timeout 12h -v ./tests -run '$(or $(RUN),FromSource|Packaged|WideMatrix|AgainstBaseline|Arm64|Builder|FirstDay|Install|Foreign|BugsWide)'

# The tests of `make test`, with the race detector in tcb itself too. RUN narrows it.
test-race:
	scripts/apt-install.sh $(TEST_PACKAGES)
	CGO_ENABLED=1 $(GO_TEST) -race -tags engine -timeout 2h -v ./... -run '$(RUN)'

test-faults:
	$(MAKE) test-source RUN=TestFaults

# Random changes to projects, each compared with a plain build. TCB_TEST_SEED chooses other changes.
test-changes:
	scripts/apt-install.sh gcc libc6-dev binutils
	TCB_TEST_STEPS=$(or $(TCB_TEST_STEPS),1000) $(GO_TEST) -tags engine -timeout 12h -v ./tests -run TestRandomChanges

# Passes and inputs from Debian's source packages.
test-foreign:
	$(MAKE) test-source RUN=TestForeign

# The tests of `make test` on other engines. ENGINES narrows it.
test-engines:
	for engine in $(or $(ENGINES),docker28 docker28-containerd buildkitd); do \
		scripts/with-engine.sh scripts/with-other-engine.sh $$engine $(MAKE) test || exit; \
	done

# ARGS=--sample, ARGS=--tcb-only and ARGS='--sessions-only IMAGE' are quicker.
bench: build
	scripts/with-engine.sh python3 -B tests/bench/bench.py $(ARGS)

bench-device: build
	scripts/with-engine.sh python3 -B tests/bench/device.py

bench-pull: build
	scripts/with-engine.sh python3 -B tests/bench/pull.py $(ARGS)

# A stand-in for a phone: eval "$(make -s device)"
device: build
	scripts/apt-install.sh python3
	scripts/with-engine.sh tests/device/device.sh prepare
	scripts/with-engine.sh bin/tcb build lldb --packaged >&2
	scripts/with-engine.sh bin/tcb build lldb-server --ndk "$(TOOLS)/device/android-ndk-r0.zip" >&2
	scripts/with-engine.sh tests/device/device.sh start tcb-stand-in

device-stop:
	scripts/with-engine.sh tests/device/device.sh stop tcb-stand-in

# golangci-lint's cache holds absolute paths, so results from another checkout would miss the exclusions.
lint:
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" golangci-lint run
	shellcheck .ci/run tests/device/bin/* $$(git ls-files '*.sh')
	ruff check
	ruff format --check
	mypy
	actionlint

pins:
	go run ./internal/pins > toolchains/lock.json.new
	mv toolchains/lock.json.new toolchains/lock.json
	go generate ./internal/engine

manual:
	go run ./internal/manual > docs/commands.md

# Archives and .debs in dist/. It publishes nothing.
release:
	goreleaser release --snapshot --clean
