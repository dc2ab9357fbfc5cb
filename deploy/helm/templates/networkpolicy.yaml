{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "injector.metadata" . | nindent 2 }}
spec:
  # The policy selects the test's Pod too, which needs the same egress.
  podSelector:
    matchLabels: {{- omit (include "injector.selectorLabels" . | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [injector, test]}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{protocol: TCP, port: probes}]
    - ports: [{protocol: TCP, port: metrics}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- $egress := .Values.networkPolicy.egress | default list }}
  {{- if include "injector.interval" .Values.verifyInterval }}
  {{- $egress = concat $egress (.Values.networkPolicy.verifyEgress | default list) }}
  {{- end }}
  {{- with $egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
