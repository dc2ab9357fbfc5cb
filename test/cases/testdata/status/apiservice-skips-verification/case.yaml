# The annotated APIService has insecureSkipTLSVerify.
bases: [server, validating, injected, apiservice]
args: [apiservice]
edit: |
  /insecureSkipTLSVerify:/d
expect:
  request: passes
  exitStatus: 1
  findings: [TargetUnsuitable/SkipsVerification]
  repairs: true
