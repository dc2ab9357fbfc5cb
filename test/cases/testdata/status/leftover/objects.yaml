apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
$patch: delete
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
$patch: delete
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
