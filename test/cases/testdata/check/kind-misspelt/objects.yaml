apiVersion: v1
kind: service
metadata: {namespace: shop, name: metrics}
spec:
  ports:
  - {port: 80}
