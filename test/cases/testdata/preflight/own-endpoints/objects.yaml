apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [discovery.k8s.io], apiVersions: [v1], resources: [endpointslices]}
