# The error is from before NO_PROXY was corrected. Its address is the proxy's, and never was the Service's.
bases: [server, validating]
args: ['failed calling webhook "validate.shop.example.com": failed to call webhook: Post "https://webhook.shop.svc:443/admit?timeout=10s": proxyconnect tcp: dial tcp 192.0.2.9:3128: connect: connection refused']
expect:
  request: passes
  exitStatus: 0
  findings: [PassesNow]
