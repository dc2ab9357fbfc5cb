# On top of "server" and "validating": what a chart has, whose certificate comes from cert-manager.
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: webhook-tls}
$patch: delete
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
spec:
  secretName: webhook-tls
  dnsNames: [webhook.shop.svc]
  issuerRef: {name: issuer}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from: shop/webhook
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: null
