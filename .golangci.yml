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
        bundle:
          files: ["**/pkg/bundle/*.go"]
          deny:
            - {pkg: k8s.io, desc: package bundle knows nothing of Kubernetes}
        pure:
          files: ["**/internal/{plan,diagnose,verify,coldstart}/*.go", "!$test"]
          deny:
            - {pkg: context$, desc: these packages do no I/O}
        examples:
          files: ["**/examples/**"]
          deny:
            - {pkg: github.com/cainjector/cainjector/internal, desc: an embedding program cannot import it}
        # Imports point one way: see the table in docs/architecture.md.
        below-cli:
          files: ["**/{internal,pkg}/{daemon,servingcert,injector,inspect,check,monitor,reconcile,targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/cli}]
        below-daemon:
          files: ["**/{internal,pkg}/{servingcert,injector,inspect,check,monitor,reconcile,targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/daemon}]
        below-servingcert:
          files: ["**/{internal,pkg}/{injector,inspect,check,monitor,reconcile,targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/servingcert}]
        below-injector:
          files: ["**/{internal,pkg}/{inspect,check,monitor,reconcile,targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/pkg/injector}]
        below-inspect:
          files: ["**/{internal,pkg}/{check,monitor,reconcile,targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/inspect}]
        below-check:
          files: ["**/{internal,pkg}/{monitor,reconcile,targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/check}]
        below-monitor:
          files: ["**/{internal,pkg}/{reconcile,targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/monitor}]
        below-reconcile:
          files: ["**/{internal,pkg}/{targetclient,resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/reconcile}]
        below-targetclient:
          files: ["**/{internal,pkg}/{resolve,plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/targetclient}]
        below-resolve:
          files: ["**/{internal,pkg}/{plan,diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/resolve}]
        below-plan:
          files: ["**/{internal,pkg}/{diagnose,coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/plan}]
        below-diagnose:
          files: ["**/{internal,pkg}/{coldstart,match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/diagnose}]
        below-coldstart:
          files: ["**/{internal,pkg}/{match,verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/coldstart}]
        below-match:
          files: ["**/{internal,pkg}/{verify,workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/match}]
        below-verify:
          files: ["**/{internal,pkg}/{workload,probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/verify}]
        below-workload:
          files: ["**/{internal,pkg}/{probe,manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/workload}]
        below-probe:
          files: ["**/{internal,pkg}/{manifest,target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/probe}]
        below-manifest:
          files: ["**/{internal,pkg}/{target,watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/manifest}]
        below-target:
          files: ["**/{internal,pkg}/{watch,kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/target}]
        below-watch:
          files: ["**/{internal,pkg}/{kube,finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/watch}]
        below-kube:
          files: ["**/{internal,pkg}/{finding,sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/kube}]
        below-finding:
          files: ["**/{internal,pkg}/{sources,bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/finding}]
        below-sources:
          files: ["**/{internal,pkg}/{bundle,deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/pkg/sources}]
        below-bundle:
          files: ["**/{internal,pkg}/{deployer,intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/pkg/bundle}]
        below-deployer:
          files: ["**/{internal,pkg}/{intern,text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/deployer}]
        below-intern:
          files: ["**/{internal,pkg}/{text,version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/intern}]
        below-text:
          files: ["**/{internal,pkg}/{version}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/text}]
        below-version:
          files: ["**/{internal,pkg}/{intern,text}/*.go"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/version}]
        test-only:
          files: ["**/{cmd,internal,pkg}/**", "!$test", "!**/test/**"]
          deny: [{pkg: github.com/cainjector/cainjector/internal/pki}]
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
