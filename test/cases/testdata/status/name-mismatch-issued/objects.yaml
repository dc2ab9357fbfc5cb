apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
spec:
  dnsNames: [webhook.shop.svc.cluster.local]
