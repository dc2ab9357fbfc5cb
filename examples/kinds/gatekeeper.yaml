# Gatekeeper's external data providers.
kinds:
  - resource: providers.externaldata.gatekeeper.sh
    fields: [spec.caBundle]
