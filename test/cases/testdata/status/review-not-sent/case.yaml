# The user may not port-forward, and may have the API server send only a GET.
bases: [server, validating]
lacks: [create pods/portforward, create pods/proxy]
expect:
  request: passes
  exitStatus: 2
  findings: [ServerNotChecked/CertificateNotSeen, ServerNotChecked/ReviewNotSent]
