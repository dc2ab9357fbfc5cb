apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop-policy}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  replicas: 2
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: shop, name: webhook}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: webhook}
