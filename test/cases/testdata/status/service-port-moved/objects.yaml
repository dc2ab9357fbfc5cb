apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
spec:
  ports:
  - {$patch: replace}
  - {name: https, port: 8443, targetPort: https}
