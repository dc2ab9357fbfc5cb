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
  rules:
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}
  clientConfig:
    service: {namespace: shop-policy, name: webhook, path: /admit}
    caBundle: {{ pem "ca" | base64 }}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop}
  admissionReviewVersions: [v1]
  sideEffects: None
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: shop, name: webhook}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      serviceAccountName: webhook
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: shop, name: webhook}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: shop, name: webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: webhook}
subjects:
- {kind: ServiceAccount, name: webhook}
