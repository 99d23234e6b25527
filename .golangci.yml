version: "2"
run:
  build-tags: [grocksdb_clean_link, duckdb_arrow, osusergo]
  timeout: 20m
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
