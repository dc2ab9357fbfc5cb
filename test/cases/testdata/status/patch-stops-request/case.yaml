# A mutating webhook refuses every request, so the webhook that is asked about is not called. The user may not read the counts.
bases: [server, validating, mutating]
servers:
  webhook:
    reply:
      # It adds /metadata/annotations/x.
      merge: {response: {patchType: JSONPatch, patch: W3sib3AiOiJhZGQiLCJwYXRoIjoiL21ldGFkYXRhL2Fubm90YXRpb25zL3giLCJ2YWx1ZSI6InkifV0=}}
args: [validate.shop.example.com]
lacks: [get /metrics]
expect:
  request: fails
  error: add operation does not apply
  exitStatus: 1
  findings: [PatchFailed, HandlerNotCalled/RequestStopped]
  noCommand: the fault is in the server's code
