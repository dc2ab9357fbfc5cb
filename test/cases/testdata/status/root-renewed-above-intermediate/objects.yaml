apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: root}
stringData:
  ca.crt: {{ pem "renewed-ca" | quote }}
  tls.crt: {{ pem "renewed-ca" | quote }}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: intermediate}
stringData:
  tls.crt: {{ pem "intermediate" | quote }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: intermediate}
spec: {secretName: intermediate, isCA: true, issuerRef: {name: root}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: root}
spec:
  ca: {secretName: root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
spec:
  ca: {secretName: intermediate}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: webhook-tls}
stringData:
  tls.crt: {{ print (pem "serving") (pem "intermediate") | quote }}
