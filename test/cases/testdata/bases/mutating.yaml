# A mutating webhook on the ConfigMaps of its own namespace. It has no annotation.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: mutate.shop.example.com
  clientConfig:
    service: {namespace: shop, name: webhook, path: /admit}
    caBundle: {{ pem "ca" | base64 }}
  rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop}
  admissionReviewVersions: [v1]
  sideEffects: None
