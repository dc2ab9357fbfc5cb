apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: webhook
  annotations:
    deployment.kubernetes.io/revision: "2"
