{{- if .Values.rbac.statusRole }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print (include "injector.globalName" .) ":status" | quote }}
  labels: {{- include "injector.labels" . | nindent 4 }}
rules: {{- include "injector.statusRules" . | trim | nindent 2 }}
{{- end }}
