# The server mounts the Secret of another self-signed Certificate than the Certificate that is injected.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 0
  findings: [OtherSecretMounted]
