apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  managedFields: [{manager: policy-engine, operation: Update}]
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: {name: webhook-service}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: shop}
