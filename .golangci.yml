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
          files: ["**/{daemon,injector,check,resolve,plan,verify,manifest,target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/cli}]
        below-daemon:
          files: ["**/{injector,servingcert,check,resolve,plan,verify,manifest,target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/daemon}]
        below-injector:
          files: ["**/{check,resolve,plan,verify,manifest,target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/pkg/injector}]
        below-check:
          files: ["**/{resolve,plan,verify,manifest,target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/check}]
        below-resolve:
          files: ["**/{plan,verify,manifest,target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/resolve}]
        below-plan:
          files: ["**/{verify,manifest,target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/plan}]
        below-verify:
          files: ["**/{manifest,target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/verify}]
        below-manifest:
          files: ["**/{target,watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/manifest}]
        below-target:
          files: ["**/{watch,kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/target}]
        below-watch:
          files: ["**/{kube,sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/watch}]
        below-kube:
          files: ["**/{sources,bundle}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/kube}]
        below-sources:
          files: ["**/bundle/*.go"]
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
