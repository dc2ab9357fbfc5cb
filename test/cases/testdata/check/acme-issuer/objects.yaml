apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
spec: {selfSigned: null, acme: {}}
