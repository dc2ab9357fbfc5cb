{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard" (include "injector.fullname" $) | quote }}
  namespace: {{ .namespace | default (include "injector.namespace" $) | quote }}
  labels: {{- include "injector.labelsWith" (list $ .labels) | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  cainjector.json: |
    {{- $.Files.Get "dashboards/cainjector.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
