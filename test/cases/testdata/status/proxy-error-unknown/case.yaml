# The tunnel fails in a way that is not known.
bases: [server, validating]
network:
- {to: webhook, error: quota exhausted}
expect:
  request: fails
  error: quota exhausted
  exitStatus: 1
  findings: [CallsFailing, ServerNotChecked/ProxyErrorUnknown]
