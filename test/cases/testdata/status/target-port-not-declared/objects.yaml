apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
spec:
  ports:
  - {port: 443, targetPort: webhook}
