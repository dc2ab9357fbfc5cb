# The Secret has two CAs, and the server's is distrusted, so the bundle has only the other.
bases: [server, validating, injected]
args: ['--distrust={{ fingerprint "ca" }}']
expect:
  request: fails
  exitStatus: 1
  findings: [ServerUntrusted/IssuerDistrusted]
