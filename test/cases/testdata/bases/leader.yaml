# A cainjector that leads, with the default settings. The case gives --lease-namespace=shop.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  namespace: shop
  name: cainjector
  labels: {cainjector.dev/injector: "true"}
  annotations:
    cainjector.dev/leader: |
      {"holder": "cainjector-0_1", "version": "v1.0.0", "settings": {
        "sources": ["secret", "certificate"], "retain": "until-expiry", "verifyInterval": "5m",
        "controllers": ["mutatingwebhookconfiguration", "validatingwebhookconfiguration", "apiservice", "customresourcedefinition"]}}
spec:
  holderIdentity: cainjector-0_1
  leaseDurationSeconds: 3600
  renewTime: {{ now | quote }}
