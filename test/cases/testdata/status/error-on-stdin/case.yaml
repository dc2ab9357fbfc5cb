# The error of the real request is piped in, and picks its webhook out of two.
bases: [server, validating, mutating]
args: ['-']
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [ServerUntrusted/WrongBundle]
