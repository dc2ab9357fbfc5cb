# Two entries have one name and fail open. The entry whose Service is missing accounts for the count.
bases: [server, validating]
expect:
  request: skipped
  exitStatus: 1
  findings: [ServiceNotFound/Leftover, HandlerNotCalled/CallNotCounted]
