# Two ConfigMaps are each other's source. That shows although only one is named.
bases: [server]
args: [--extra-kinds=kinds.yaml, configmap/shop/left]
expect:
  request: passes
  exitStatus: 1
  findings: [SourceCycle]
