# A chart annotates a CRD that has no conversion webhook. Such a CRD is normal, and needs no row.
bases: [server, validating, injected, conversion]
expect:
  request: passes
  exitStatus: 0
