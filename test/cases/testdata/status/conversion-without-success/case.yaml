# The conversion webhook replies with a failure to everything. No object is stored.
bases: [server, conversion]
servers:
  webhook:
    reply: {merge: {response: {result: {status: Failure, message: out of order}}}}
expect:
  request: fails
  error: out of order
  exitStatus: 1
  findings: [ConversionFailed]
