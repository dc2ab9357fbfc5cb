# A ConfigMap holds the leaked CA in a form that only OpenSSL reads.
bases: [server, validating, injected]
args: [--extra-kinds=kinds.yaml, '--trusting={{ fingerprint "other-ca" }}']
expect:
  request: passes
  exitStatus: 1
  findings: [StillTrusted/TrustedByOpenSSL, WritePending/OtherPEMHeld]
