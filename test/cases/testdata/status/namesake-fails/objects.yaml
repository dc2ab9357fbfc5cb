apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  failurePolicy: Ignore
  clientConfig:
    service: {name: absent}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop-twin}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: {namespace: shop, name: webhook, path: /admit}
    caBundle: {{ pem "ca" | base64 }}
  rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
