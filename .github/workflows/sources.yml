name: sources
on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        # Jobs start in this order, so the default comes first.
        major: [10, 9, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]
    env:
      MAJOR: ${{ matrix.major }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make install
      - name: Make room for the build folder
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: tcb build llvm --version "$MAJOR" --debug
      - run: tcb pass debug count_new.cpp two.ll --toolchain "llvm-$MAJOR-debug" --batch -x bt -x 'print F'
        working-directory: examples
