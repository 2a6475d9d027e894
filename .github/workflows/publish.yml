# Builds the catalogue's debug toolchains, and publishes them to ghcr.io/OWNER/REPOSITORY/toolchains.
name: publish
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  catalogue:
    runs-on: ubuntu-24.04
    outputs:
      majors: ${{ steps.list.outputs.majors }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - id: list
        name: Ask tcb for its majors
        shell: bash
        run: |
          majors=$(go run ./cmd/tcb __complete build llvm --version '' | grep -E '^[0-9]+$' | jq --slurp --compact-output .)
          echo "majors=$majors" >> "$GITHUB_OUTPUT"
  image:
    needs: catalogue
    name: LLVM ${{ matrix.major }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 300
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        major: ${{ fromJSON(needs.catalogue.outputs.majors) }}
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    defaults:
      run:
        shell: bash
    env:
      MAJOR: ${{ matrix.major }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make install
      - name: Make room for the build folder
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          echo "TCB_CACHE=ghcr.io/${GITHUB_REPOSITORY,,}/toolchains" >> "$GITHUB_ENV"
      - name: Build the image, or pull it if it is published
        run: tcb build llvm --version "$MAJOR" --debug
      - name: Check that a pass stops in it
        run: tcb pass debug count_new.cpp two.ll --toolchain "llvm-$MAJOR-debug" --batch -x bt -x 'print F'
        working-directory: examples
      - name: Publish the image, and show its digest
        run: |
          tcb build llvm --version "$MAJOR" --debug --push --json | jq --raw-output '"\(.image): \(.published)"' >> "$GITHUB_STEP_SUMMARY"
