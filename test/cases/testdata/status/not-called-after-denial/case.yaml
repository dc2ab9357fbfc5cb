# A mutating webhook denies our request, which is its answer. The validating one is not reached.
bases: [server, validating, mutating]
servers:
  webhook:
    reply: {when: cainjector-dry-run, merge: {response: {allowed: false}}}
args: [validate.shop.example.com, --strict]
expect:
  request: passes
  exitStatus: 0
  findings: [HandlerNotCalled/RequestRejected]
