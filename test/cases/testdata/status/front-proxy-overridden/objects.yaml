apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: webhook}
spec:
  template:
    spec:
      containers:
      - name: server
        args: [--requestheader-client-ca-file=/tls/ca.crt, --v=2, --requestheader-allowed-names=aggregator]
