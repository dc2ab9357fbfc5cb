# Each kind of target is left over, and has a command of its own. A CRD with two versions has none.
bases: [server, validating, mutating, conversion, apiservice]
expect:
  request: fails
  error: not found
  exitStatus: 1
  findings: [ServiceNotFound/Leftover, ServiceNotFound/Leftover, ServiceNotFound/Leftover, ServiceNotFound/Leftover]
  noCommand: only the application's own manifests can restore the conversion webhook
