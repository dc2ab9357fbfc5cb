# External Secrets' stores. Only the provider that a store has is written to.
kinds:
  - resource: secretstores.external-secrets.io
    fields: &providers
      - spec.provider.vault.caBundle
      - spec.provider.webhook.caBundle
      - spec.provider.kubernetes.server.caBundle
  - resource: clustersecretstores.external-secrets.io
    fields: *providers
