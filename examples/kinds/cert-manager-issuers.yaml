# The CA by which a cert-manager issuer trusts its Vault or ACME server.
kinds:
  - resource: issuers.cert-manager.io
    fields: [spec.vault.caBundle, spec.acme.caBundle]
  - resource: clusterissuers.cert-manager.io
    fields: [spec.vault.caBundle, spec.acme.caBundle]
