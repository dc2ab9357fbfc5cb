apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: shop, name: issuer}
$patch: delete
