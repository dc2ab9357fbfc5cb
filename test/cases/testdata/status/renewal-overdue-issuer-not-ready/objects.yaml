apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
status:
  notAfter: {{ days 20 | quote }}
  renewalTime: {{ days -10 | quote }}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: root}
$patch: delete
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
status:
  conditions: [{type: Ready, status: "False", message: 'Error getting keypair for CA issuer: secrets "root" not found'}]
