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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop-policy}
webhooks:
- name: policy.shop.example.com
  clientConfig:
    service: {namespace: shop-policy, name: webhook, path: /admit}
    caBundle: {{ pem "ca" | base64 }}
  rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop}
  admissionReviewVersions: [v1]
  sideEffects: None
