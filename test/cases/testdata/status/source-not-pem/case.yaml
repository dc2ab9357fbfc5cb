# The Secret's ca.crt has text that is no PEM.
bases: [server, validating, injected]
edit: |
  s|ca.crt: .*|ca.crt: {{ pem "ca" | base64 }}|
expect:
  request: passes
  exitStatus: 1
  findings: [InvalidCA/NotPEM]
  repairs: true
