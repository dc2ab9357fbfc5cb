apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: settings
  annotations: {owner: team}
data: {size: large}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: mutate.shop.example.com
  failurePolicy: Ignore
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}
