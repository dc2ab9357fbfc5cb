apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
status:
  notAfter: {{ days -1 | quote }}
  renewalTime: {{ days -31 | quote }}
  conditions: [{type: Ready, status: "False", message: Issuing certificate as Secret has expired}]
