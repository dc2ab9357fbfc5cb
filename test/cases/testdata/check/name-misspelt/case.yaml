# The annotation misses the Certificate by a letter. It could still mean one in another chart.
bases: [server, validating, chart]
expect:
  request: fails
  error: unknown authority
  exitStatus: 0
  findings: [NameMisspelt]
