# The annotation for a Certificate names that Certificate's Secret.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 1
  findings: [WrongAnnotation/NamesSecretOfCertificate]
