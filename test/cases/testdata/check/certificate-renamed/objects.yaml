apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
$patch: delete
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: prod-webhook}
spec:
  secretName: webhook-tls
  dnsNames: [webhook.shop.svc]
  issuerRef: {name: issuer}
