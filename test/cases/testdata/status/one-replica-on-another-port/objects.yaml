apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  replicas: 2
  template:
    spec:
      containers:
      - name: server
        ports: [{name: legacy, containerPort: 8443}]
