apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
spec:
  secretName: webhook-tls
  dnsNames: [webhook.shop.svc]
  issuerRef: {name: issuer}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: webhook-tls
  annotations:
    cert-manager.io/certificate-name: webhook
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
spec:
  selfSigned: {}
