apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  managedFields: [{manager: kubectl-create, operation: Update}]
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: null
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec: {replicas: 0}
