apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations: {meta.helm.sh/release-namespace: shop, meta.helm.sh/release-name: policy}
  managedFields: [{manager: helm, operation: Apply}]
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: {name: webhook-service}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: shop}
