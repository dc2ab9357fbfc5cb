# The Service's targetPort is the metrics port, which has a certificate of its own.
bases: [server, validating]
certificates:
  metrics: {host: localhost}
servers:
  webhook:
    metrics: {certificate: metrics}
expect:
  request: fails
  error: certificate is valid for localhost
  exitStatus: 1
  findings: [ServerNameMismatch/WrongTargetPort]
  repairs: true
