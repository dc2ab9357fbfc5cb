# The bundle is PEM that was pasted with its indentation.
bases: [server, validating]
args: [--verify=false]
expect:
  request: fails
  error: unable to load root certificates
  exitStatus: 1
  findings: [BundleInvalid/PEMMisformatted]
