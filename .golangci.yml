version: "2"
run:
  build-tags: [full, upgrade]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, unconvert]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - linters: [bodyclose] # it does not see that a test's helper has read and closed the body
        path: _test\.go
formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false
  exclusions:
    paths: [node_modules]
