apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
webhooks:
- name: validate.shop.example.com
  clientConfig:
    service: {name: webhook-service}
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: webhook
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: api
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
spec:
  ports:
  - {port: 443}
