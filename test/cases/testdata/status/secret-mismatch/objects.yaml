apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: root}
spec:
  secretName: ca
  dnsNames: [webhook.shop.svc]
  issuerRef: {name: issuer}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: ca
  annotations:
    cert-manager.io/certificate-name: other
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from-secret: null
    cert-manager.io/inject-ca-from: shop/root
