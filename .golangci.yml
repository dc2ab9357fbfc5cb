version: "2"

run:
  tests: true
  build-tags: [cluster]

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
    - lll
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
        # A group imports only the groups below it in the table in docs/architecture.md.
        commands:
          files: ["**/{pkg/injector,internal/{inspect,lint,monitor}}/**"]
          deny:
            - {pkg: github.com/cainjector/cainjector/internal/cli}
            - {pkg: github.com/cainjector/cainjector/internal/daemon}
        diagnosis:
          files: ["**/internal/diagnosis/**"]
          deny:
            - {pkg: github.com/cainjector/cainjector/internal/cli}
            - {pkg: github.com/cainjector/cainjector/internal/daemon}
            - {pkg: github.com/cainjector/cainjector/pkg/injector}
            - {pkg: github.com/cainjector/cainjector/internal/inspect}
            - {pkg: github.com/cainjector/cainjector/internal/lint}
            - {pkg: github.com/cainjector/cainjector/internal/monitor}
        inject:
          files: ["**/internal/inject/**"]
          deny:
            - {pkg: github.com/cainjector/cainjector/internal/cli}
            - {pkg: github.com/cainjector/cainjector/internal/daemon}
            - {pkg: github.com/cainjector/cainjector/pkg/injector}
            - {pkg: github.com/cainjector/cainjector/internal/inspect}
            - {pkg: github.com/cainjector/cainjector/internal/lint}
            - {pkg: github.com/cainjector/cainjector/internal/monitor}
            - {pkg: github.com/cainjector/cainjector/internal/diagnosis}
        foundation:
          list-mode: lax
          files: ["**/internal/{lease,cluster,target,finding,deployer,intern,text,version}/**", "**/pkg/{sources,bundle}/**", "!$test"]
          deny: [{pkg: github.com/cainjector/cainjector/}]
          allow:
            - github.com/cainjector/cainjector/internal/cluster
            - github.com/cainjector/cainjector/internal/target
            - github.com/cainjector/cainjector/internal/finding
            - github.com/cainjector/cainjector/pkg/sources
            - github.com/cainjector/cainjector/pkg/bundle
            - github.com/cainjector/cainjector/internal/deployer
            - github.com/cainjector/cainjector/internal/intern
            - github.com/cainjector/cainjector/internal/text
            - github.com/cainjector/cainjector/internal/version
        pure:
          files: ["**/internal/{inject/plan,diagnosis/{verify,cause,coldstart},target,finding}/*.go", "!$test"]
          deny:
            - {pkg: context$, desc: these packages do no I/O}
        bundle:
          files: ["**/pkg/bundle/*.go"]
          deny:
            - {pkg: k8s.io, desc: package bundle knows nothing of Kubernetes}
        examples:
          files: ["**/examples/**"]
          deny:
            - {pkg: github.com/cainjector/cainjector/internal, desc: an embedding program cannot import it}
        test-only:
          files: ["**/{cmd,internal,pkg}/**", "!$test", "!**/test/**"]
          deny: [{pkg: github.com/cainjector/cainjector/test}]
    forbidigo:
      forbid:
        - {pattern: ^fmt\.Errorf$, msg: use github.com/pkg/errors}
    gocyclo:
      min-complexity: 20
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [lll]} # A row of a table reads best on one line.

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/cainjector/cainjector]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
