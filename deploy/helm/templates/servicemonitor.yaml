{{- if .Values.metrics.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "cainjector.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "cainjector.labelsWith" (list . .Values.metrics.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "cainjector.selectorLabels" . | nindent 6 }}
  endpoints: {{- merge (dict "port" "metrics") (.Values.metrics.serviceMonitor.endpoint | default dict) | list | toYaml | nindent 4 }}
{{- end }}
