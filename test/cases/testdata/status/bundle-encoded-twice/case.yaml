# The bundle is base64-encoded twice. The servers are left out, and the bundle alone shows it.
bases: [server, validating]
args: [--verify=false]
edit: |
  s|caBundle: .*|caBundle: {{ pem "ca" | base64 }}|
expect:
  request: fails
  error: unable to load root certificates
  exitStatus: 1
  findings: [BundleInvalid/EncodedTwice]
  repairs: true
