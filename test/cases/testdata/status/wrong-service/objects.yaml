apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: webhook-tls
  annotations:
    cert-manager.io/allow-direct-injection: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from-secret: shop/webhook-tls
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: {name: webhook-service}
