apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      volumes: null
      containers:
      - {name: server, volumeMounts: null}
