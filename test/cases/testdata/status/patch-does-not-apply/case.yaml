# The patch adds an annotation to objects that have none, which refuses them even under Ignore. The one object that exists has some.
bases: [server, mutating]
servers:
  webhook:
    reply:
      # It adds /metadata/annotations/x.
      merge: {response: {patchType: JSONPatch, patch: W3sib3AiOiJhZGQiLCJwYXRoIjoiL21ldGFkYXRhL2Fubm90YXRpb25zL3giLCJ2YWx1ZSI6InkifV0=}}
expect:
  request: fails
  error: add operation does not apply
  exitStatus: 1
  findings: [PatchFailed]
  noCommand: the fault is in the server's code
