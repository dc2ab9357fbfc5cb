apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  labels: {app.kubernetes.io/version: 1.10.0}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: {path: /validate-v2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      containers:
      - name: server
        image: shop/webhook:v1.10.0
