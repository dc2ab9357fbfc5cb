apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: webhook
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
spec:
  replicas: 0
