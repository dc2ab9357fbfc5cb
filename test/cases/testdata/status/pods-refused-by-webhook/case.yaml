# Another webhook is down, and keeps the server from having Pods. The other webhook is reported too, and first.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
coldStart: true
args: [vwc/shop]
expect:
  request: fails
  error: policy.shop.example.com
  exitStatus: 1
  findings: [NoEndpoints/PodsRefusedByWebhook, NoEndpoints/ScaledToZero]
  repairs: true
  noCommand: the command is under the target that is to blame
