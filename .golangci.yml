version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - gocyclo
    - intrange
    - loggercheck
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - promlinter
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        errors:
          deny:
            - {pkg: errors$, desc: use github.com/pkg/errors}
        bundle:
          files: ["**/pkg/bundle/*.go"]
          deny:
            - {pkg: k8s.io, desc: package bundle knows nothing of Kubernetes}
        examples:
          files: ["**/examples/**"]
          deny:
            - {pkg: github.com/cainjector/cainjector/internal, desc: an embedding program cannot import it}
    forbidigo:
      forbid:
        - {pattern: ^fmt\.Errorf$, msg: use github.com/pkg/errors}
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cainjector/cainjector]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
