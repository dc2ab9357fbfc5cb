# A Certificate covers the Service of a target that has no annotation. The printed command has it injected.
bases: [server, validating]
args: [vwc/shop]
expect:
  request: passes
  exitStatus: 0
  findings: [CertificateCoversService]
  repairs: true
  remaining: [SharedOwnership]
