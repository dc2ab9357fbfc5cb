# On top of "server" and "validating": cert-manager has issued its certificate of 90 days, from the CA in the Secret shop/root.
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: webhook-tls
  annotations: {cert-manager.io/certificate-name: webhook}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: shop, name: webhook}
spec:
  secretName: webhook-tls
  dnsNames: [webhook.shop.svc]
  issuerRef: {name: issuer}
status:
  notAfter: {{ days 90 | quote }}
  renewalTime: {{ days 60 | quote }}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
spec:
  ca: {secretName: root}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Secret
metadata:
  namespace: shop
  name: root
  annotations: {cert-manager.io/allow-direct-injection: "true"}
stringData:
  ca.crt: {{ pem "ca" | quote }}
  tls.crt: {{ pem "ca" | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations: {cert-manager.io/inject-ca-from: shop/webhook}
