# The CA in the bundle has a negative serial number.
bases: [server, validating]
expect:
  request: fails
  error: failed calling webhook
  exitStatus: 1
  findings: [ServerIssuerInvalid/IssuerUnreadable]
