# Without a check of servers, only the bundle shows that it expires soon.
bases: [server, validating]
certificates:
  ca: {isCA: true, from: -345, until: 20}
args: [--verify=false, vwc/shop]
expect:
  request: passes
  exitStatus: 0
  findings: [BundleExpiringSoon]
