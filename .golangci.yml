version: "2"
run:
  build-tags: [engine, source]
linters:
  enable: [errorlint, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
