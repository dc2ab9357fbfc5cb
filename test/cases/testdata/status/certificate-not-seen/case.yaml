# Calls pass, and the kubelet refuses a port-forward.
bases: [server, validating]
network:
- {to: node, do: refuse}
expect:
  request: passes
  exitStatus: 2
  findings: [ServerNotChecked/CertificateNotSeen]
