# The injector reads no Secrets.
bases: [server, validating, injected]
args: ['--sources=*,-secret']
expect:
  request: passes
  exitStatus: 1
  findings: [SourceDisabled]
