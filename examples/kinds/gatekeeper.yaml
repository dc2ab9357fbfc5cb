# Gatekeeper's external data providers. Gatekeeper rejects one whose caBundle is empty or no certificate,
# so create it with a real one, such as the present CA. That is then retired like any other.
kinds:
  - resource: providers.externaldata.gatekeeper.sh
    fields: [spec.caBundle]
