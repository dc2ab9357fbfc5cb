{{- if .Values.metrics.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "injector.fullname" . | quote }}
  namespace: {{ .Values.metrics.serviceMonitor.namespace | default (include "injector.namespace" .) | quote }}
  labels: {{- include "injector.labelsWith" (list . .Values.metrics.serviceMonitor.labels) | nindent 4 }}
spec:
  namespaceSelector:
    matchNames: [{{ include "injector.namespace" . | quote }}]
  selector:
    matchLabels: {{- include "injector.selectorLabels" . | nindent 6 }}
  endpoints: {{- merge (dict "port" "metrics") (.Values.metrics.serviceMonitor.endpoint | default dict) | list | toYaml | nindent 4 }}
{{- end }}
