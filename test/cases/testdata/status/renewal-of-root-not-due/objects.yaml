apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: root}
spec: {secretName: root, isCA: true, issuerRef: {group: example.com, kind: Signer, name: offline}}
status:
  notAfter: {{ days 20 | quote }}
  renewalTime: {{ days 5 | quote }}
  conditions: [{type: Ready, status: "True"}]
