apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  namespace: shop
  name: root
  annotations:
    cainjector.dev/retain: 1h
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
    cert-manager.io/certificate-name: root
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from-secret: null
    cert-manager.io/inject-ca-from: shop/root
