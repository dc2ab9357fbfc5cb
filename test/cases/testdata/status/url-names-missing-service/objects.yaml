apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: null
    url: https://webhook.shop.svc/admit
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
$patch: delete
