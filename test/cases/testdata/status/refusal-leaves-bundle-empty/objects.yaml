apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: null
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca, annotations: null}
