apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  replicas: 0
