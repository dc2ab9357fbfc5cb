# Gatekeeper's external data providers. Gatekeeper rejects a Provider whose caBundle is empty or is not a certificate,
# so create the Provider with a real certificate, such as the current CA. The injector later retires it like any other CA.
kinds:
  - resource: providers.externaldata.gatekeeper.sh
    fields: [spec.caBundle]
