# --exclude leaves out the servers of an annotated target, and the whole of another.
bases: [server, validating, injected, mutating]
args: ['--exclude=*/shop']
expect:
  request: passes
  exitStatus: 0
  findings: [ServersExcluded]
