{{- /* A test of injection only: that each annotated target holds its CA. */}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ printf "%s-status" (include "injector.fullname" .) | quote }}
  namespace: {{ include "injector.namespace" . | quote }}
  {{- /* The Pod has another component label, so that the Service and the PodDisruptionBudget leave it out. */}}
  labels: {{- set (include "injector.labelsWith" (list . .Values.podLabels) | fromYaml) "app.kubernetes.io/component" "test" | toYaml | nindent 4 }}
  annotations: {{- merge (dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" "helm.sh/hook-output-log-policy" "hook-failed") (.Values.podAnnotations | default dict) | toYaml | nindent 4 }}
spec:
  restartPolicy: Never
  {{- include "injector.pod" . | nindent 2 }}
  containers:
    - name: status
      args:
        - status
        - --wait
        - --all=false
        - --verify=false
        - --timeout=2m
        {{- include "injector.planArgs" . | nindent 8 }}
        {{- range .Values.extraArgs }}
        {{- if regexMatch "^--(sources|controllers|extra-kinds|namespace|ignore-namespaces|retain|distrust|verify-interval|exclude|config|feature-gates|kubeconfig|context|enable-certificates-data-source|enable-[a-z]+-injectable)(=|$)" . }}
        - {{ regexReplaceAll "^--namespace" . "--source-namespaces" | toJson }}
        {{- end }}
        {{- end }}
      {{- include "injector.container" . | nindent 6 }}
