{{- if .Values.rbac.viewRole }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print (include "injector.globalName" .) ":view" | quote }}
  labels: {{- include "injector.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 4 }}
rules: {{- include "injector.viewRules" . | trim | nindent 2 }}
{{- end }}
