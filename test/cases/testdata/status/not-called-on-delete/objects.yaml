apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: settings
  annotations: {owner: team}
data: {size: large}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  rules:
  - {operations: [DELETE, CONNECT], apiGroups: [""], apiVersions: [v1], resources: [configmaps, pods/exec]}
