# A mutating webhook calls its patch a MergePatch.
bases: [server, mutating]
servers:
  webhook:
    reply: {merge: {response: {patchType: MergePatch, patch: W3sib3AiOiJhZGQiLCJwYXRoIjoiL2RhdGEiLCJ2YWx1ZSI6e319XQ==}}}
expect:
  request: fails
  error: unsupported patch type
  exitStatus: 1
  findings: [ServerCallFailed/PatchTypeUnknown]
