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
        # Imports point one way: see the diagram in docs/architecture.md.
        below-cli:
          files: ["**/internal/daemon/*.go", "**/pkg/injector/*.go", "**/internal/resolve/*.go", "**/internal/plan/*.go", "**/internal/verify/*.go", "**/internal/target/*.go", "**/internal/watch/*.go", "**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/cli}]
        below-daemon:
          files: ["**/pkg/injector/*.go", "**/internal/resolve/*.go", "**/internal/plan/*.go", "**/internal/verify/*.go", "**/internal/target/*.go", "**/internal/watch/*.go", "**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/daemon}]
        below-injector:
          files: ["**/internal/resolve/*.go", "**/internal/plan/*.go", "**/internal/verify/*.go", "**/internal/target/*.go", "**/internal/watch/*.go", "**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/pkg/injector}]
        below-resolve:
          files: ["**/internal/plan/*.go", "**/internal/verify/*.go", "**/internal/target/*.go", "**/internal/watch/*.go", "**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/resolve}]
        below-plan:
          files: ["**/internal/verify/*.go", "**/internal/target/*.go", "**/internal/watch/*.go", "**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/plan}]
        below-verify:
          files: ["**/internal/target/*.go", "**/internal/watch/*.go", "**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/verify}]
        below-target:
          files: ["**/internal/watch/*.go", "**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/target}]
        below-watch:
          files: ["**/internal/kube/*.go", "**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/watch}]
        below-kube:
          files: ["**/pkg/sources/*.go", "**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/kube}]
        below-sources:
          files: ["**/pkg/bundle/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/pkg/sources}]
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
