# The Secret was renewed seconds ago. The kubelet has two minutes to update the Pod.
bases: [server, validating]
certificates:
  old: {issuer: ca, from: -60, until: 30}
servers:
  webhook: {certificate: old}
justRenewed: true
args: [--strict]
expect:
  request: passes
  exitStatus: 0
  findings: [ServerCertificateStale/SecretJustRenewed]
