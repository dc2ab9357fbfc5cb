# --exclude leaves out the note on a webhook with one replica, so --strict passes.
bases: [server, validating, policy]
certificates:
  policy: {issuer: ca, host: webhook.shop-policy.svc}
args: [--strict, --exclude=vwc/shop]
expect:
  request: passes
  exitStatus: 0
