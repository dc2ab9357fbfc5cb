# Two ConfigMaps are each other's source. The cycle is reported although only one ConfigMap is named.
bases: [server]
args: [--extra-kinds=kinds.yaml, configmap/shop/left]
expect:
  request: passes
  exitStatus: 1
  findings: [SourceCycle]
