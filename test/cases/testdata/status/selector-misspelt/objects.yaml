apiVersion: v1
kind: Service
metadata: {namespace: shop, name: webhook}
spec:
  selector: {app: webhok}
