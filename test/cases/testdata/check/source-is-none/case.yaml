# The chart supplies its own bundle, and writes "none" as the source.
bases: [server, validating]
expect:
  request: passes
  exitStatus: 0
  findings: [InvalidReference/SourceIsNone]
