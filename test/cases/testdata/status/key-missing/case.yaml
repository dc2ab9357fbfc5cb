# The Secret lacks the key that the target asks for.
bases: [server, validating, injected]
edit: |
  s/root.pem/ca.crt/
expect:
  request: passes
  exitStatus: 1
  findings: [KeyMissing]
  repairs: true
