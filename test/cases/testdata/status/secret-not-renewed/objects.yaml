apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
spec:
  secretName: webhook-tls
  dnsNames: [webhook.shop.svc]
  issuerRef: {name: issuer}
status:
  conditions:
  - {type: Ready, status: "False", message: Issuing certificate as Secret has expired}
