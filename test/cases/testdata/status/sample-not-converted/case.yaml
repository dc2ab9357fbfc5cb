# The webhook cannot convert the size that we make up, and converts real objects.
bases: [server, conversion]
servers:
  webhook:
    reply: {when: cainjector-dry-run, merge: {response: {result: {status: Failure, message: bad size}}}}
args: [crd/widgets.shop.example.org]
expect:
  request: passes
  exitStatus: 0
  findings: [HandlerNotCalled/SampleNotConverted]
