name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          # One test builds an earlier tcb from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/micromamba
      - name: Make room for the images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      # The tests need Debian 12, and an engine that sees their files. A job's `container:` would get the runner's
      # docker.sock, whose engine does not. So the container is started here, and the tests start an engine inside it.
      - run: >-
          docker run --rm --privileged --init --volume /var/lib/docker --volume /var/tmp
          --volume "$GITHUB_WORKSPACE:/tcb-checkout" --workdir /tcb-checkout
          --volume "$RUNNER_TEMP/micromamba:/usr/local/bin/micromamba:ro"
          golang:1.26-bookworm sh -ec 'git config --global --add safe.directory "*"; .ci/run'
