# The user's review is lost on its way to the API server.
bases: [server, validating]
lacks: [create pods/portforward]
unreachable: /api/v1/namespaces/shop/pods/https:webhook-0:9443/proxy/admit
expect:
  request: passes
  exitStatus: 2
  findings: [ServerNotChecked/CertificateNotSeen, ServerNotChecked/ReviewNotSeen]
