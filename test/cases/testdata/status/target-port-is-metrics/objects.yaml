apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      containers:
      - name: server
        ports: [{name: metrics, containerPort: 8443}]
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
spec:
  ports:
  - {port: 443, targetPort: 8443}
