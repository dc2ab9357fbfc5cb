apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: ca}
data: null
stringData:
  ca.crt: |
    {{ pem "ca" | replace "\n" "\n    " }}{{ range repeat 800 }}{{ newCA | replace "\n" "\n    " }}{{ end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
{{- range $i, $_ := repeat 7 }}
- name: more-{{ $i }}.shop.example.com
  clientConfig:
    service: {namespace: shop, name: webhook}
    caBundle: {{ pem "ca" | base64 }}
  admissionReviewVersions: [v1]
  sideEffects: None
{{- end }}
