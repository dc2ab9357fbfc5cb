apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: root}
spec:
  secretName: root
  dnsNames: [webhook.shop.svc]
  issuerRef: {name: issuer}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from-secret: null
    cert-manager.io/inject-ca-from: shop/root
