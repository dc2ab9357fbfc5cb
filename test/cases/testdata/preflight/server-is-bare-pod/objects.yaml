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
$patch: delete
---
apiVersion: v1
kind: Pod
metadata: {namespace: shop, name: bare, labels: {app: webhook}}
spec:
  containers:
  - {name: server, image: none}
