apiVersion: shop.example.org/v1
kind: Widget
metadata: {namespace: shop, name: first}
spec: {}
---
apiVersion: shop.example.org/v1
kind: Widget
metadata: {namespace: shop, name: second}
spec: {size: enormous}
