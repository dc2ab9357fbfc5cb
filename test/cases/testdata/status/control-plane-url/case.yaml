# The webhook is on the control plane's own loopback, as managed clusters have them.
bases: [server, validating]
certificates:
  local: {issuer: ca, host: 127.0.0.1}
servers:
  url: {certificate: local}
expect:
  request: passes
  exitStatus: 0
  findings: [ControlPlaneURL]
