{{- if .Values.extraKinds }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "injector.metadata" . | nindent 2 }}
data:
  kinds.yaml: |
    {{- dict "kinds" .Values.extraKinds | toYaml | nindent 4 }}
{{- end }}
