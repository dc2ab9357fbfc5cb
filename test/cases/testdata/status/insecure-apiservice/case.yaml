# The APIService trusts any certificate.
bases: [server, apiservice]
servers:
  webhook: {certificate: other-serving}
args: [--strict]
expect:
  request: passes
  exitStatus: 1
  findings: [InsecureSkipTLSVerify]
