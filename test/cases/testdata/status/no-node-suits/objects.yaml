apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
$patch: delete
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {namespace: shop, name: webhook}
spec:
  selector:
    matchLabels: {app: webhook}
  template:
    metadata:
      labels: {app: webhook}
    spec:
      containers:
      - name: server
        image: none
        ports:
        - {name: https, containerPort: 9443}
        volumeMounts:
        - {name: tls, mountPath: /tls}
      volumes:
      - name: tls
        secret: {secretName: webhook-tls}
