# The user may not list the target's kind, and may read what the daemon last said of it.
bases: [server, validating, injected]
lacks: [list validatingwebhookconfigurations]
expect:
  request: passes
  exitStatus: 2
  findings: [ServerNotChecked/TargetUnread, LastEvent]
