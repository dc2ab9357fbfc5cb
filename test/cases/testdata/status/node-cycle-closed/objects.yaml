apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  rules:
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [nodes, configmaps]}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop-apps}
