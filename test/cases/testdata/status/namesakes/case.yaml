# Two entries have one name and fail open, and the counts cannot say which of them is skipped.
bases: [server, validating]
expect:
  request: skipped
  exitStatus: 1
  findings: [ServerCallFailed/FailureAmbiguous, ServerCallFailed/FailureAmbiguous]
