# The target calls its Service in another namespace than the input has it in.
bases: [server, validating, chart]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [CertificateNameMismatch, WrongNamespace]
