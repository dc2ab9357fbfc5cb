apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  namespace: shop
  name: cainjector
  annotations:
    cainjector.dev/revoked: {{ fingerprint "ca" | quote }}
spec: {holderIdentity: ""}
