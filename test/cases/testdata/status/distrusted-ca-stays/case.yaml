# The bundle's only CA is distrusted, and the source that could replace it is gone.
bases: [server, validating, injected]
args: ['--distrust={{ fingerprint "ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [CADistrusted/DistrustedCAStays]
