apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
- name: validate.shop.example.com
  clientConfig:
    caBundle: null
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: cainjector
  labels: {app.kubernetes.io/name: cainjector, app.kubernetes.io/component: cainjector}
spec:
  replicas: 0
  selector:
    matchLabels: {app.kubernetes.io/name: cainjector, app.kubernetes.io/component: cainjector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cainjector, app.kubernetes.io/component: cainjector}
    spec:
      containers:
      - name: server
        image: none
