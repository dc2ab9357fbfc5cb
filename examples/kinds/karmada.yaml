# Karmada's resource interpreter webhooks.
kinds:
  - resource: resourceinterpreterwebhookconfigurations.config.karmada.io
    fields: ['webhooks[*].clientConfig.caBundle']
