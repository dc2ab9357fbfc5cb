{{- if .Values.rbac.create }}
{{- $name := include "cainjector.fullname" . }}
{{- $globalName := include "cainjector.globalName" . }}

{{- include "cainjector.grant" (dict "root" . "name" $globalName "rules" (include "cainjector.clusterRules" .)) }}

{{- /* RBAC cannot limit create by name. */}}
{{- $leaseRules := print
  (include "cainjector.rule" (list "leases.coordination.k8s.io" "create"))
  (include "cainjector.rule" (list "leases.coordination.k8s.io" "get, update" (list $name))) }}
{{- include "cainjector.grant" (dict "root" . "name" (print $name ":lease") "namespace" .Release.Namespace "rules" $leaseRules) }}

{{- /* The Secrets that may be read in each namespace. An empty list means all. */}}
{{- $secrets := dict }}
{{- if or .Values.sources.secret .Values.sources.certificate }}
{{- range .Values.secretAccess.namespaces }}{{ $_ := set $secrets . list }}{{ end }}
{{- range .Values.secretAccess.secrets }}{{ $_ := set $secrets (dir .) (append (get $secrets (dir .) | default list) (base .)) }}{{ end }}
{{- end }}
{{- range $namespace, $names := $secrets }}
{{- $rules := include "cainjector.rule" (list "secrets" "get, list, watch" $names) }}
{{- include "cainjector.grant" (dict "root" $ "name" (print $globalName ":secrets") "namespace" $namespace "rules" $rules) }}
{{- end }}
{{- end }}
