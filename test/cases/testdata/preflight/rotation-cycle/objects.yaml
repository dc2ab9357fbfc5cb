apiVersion: v1
kind: Namespace
metadata: {name: shop-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop-system, name: cainjector}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: cainjector, app.kubernetes.io/component: injector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cainjector, app.kubernetes.io/component: injector}
    spec:
      containers:
      - name: server
        image: none
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop-system}
