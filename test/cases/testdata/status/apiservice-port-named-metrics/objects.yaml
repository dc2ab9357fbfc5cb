apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      containers:
      - name: server
        ports: [{name: metrics-api, containerPort: 9443}, {name: other, containerPort: 8443}]
