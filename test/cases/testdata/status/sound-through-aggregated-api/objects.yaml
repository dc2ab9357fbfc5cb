apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: {namespace: default, name: kubernetes, path: /apis/shop.example.com/v1/admit}
