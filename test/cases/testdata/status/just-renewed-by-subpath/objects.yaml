apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      containers:
      - name: server
        volumeMounts: [{name: tls, mountPath: /tls, subPath: tls.crt}]
