{{- if .Values.rbac.create }}
{{- $name := include "injector.fullname" . }}
{{- $globalName := include "injector.globalName" . }}

{{- include "injector.grant" (dict "root" . "name" $globalName "rules" (include "injector.clusterRules" .)) }}

{{- /* RBAC cannot limit create by name. The right to list finds what a release of another name has revoked. */}}
{{- $leaseRules := print
  (include "injector.rule" (list "leases.coordination.k8s.io" "create, list"))
  (include "injector.rule" (list "leases.coordination.k8s.io" "get, update" (list $name))) }}
{{- include "injector.grant" (dict "root" . "name" (print $name ":lease") "namespace" (include "injector.namespace" .) "rules" $leaseRules) }}

{{- /* The Secrets that may be read in each namespace. An empty list means every Secret. */}}
{{- $secrets := dict }}
{{- if or .Values.sources.secret .Values.sources.certificate }}
{{- range .Values.secretAccess.namespaces }}
{{- $_ := set $secrets (include "injector.secretAccessItem" (list $ . "^LABEL$")) list }}
{{- end }}
{{- range .Values.secretAccess.secrets }}
{{- $secret := include "injector.secretAccessItem" (list $ . `^LABEL/LABEL(\.LABEL)*$`) }}
{{- $_ := set $secrets (dir $secret) (append (get $secrets (dir $secret) | default list) (base $secret)) }}
{{- end }}
{{- end }}
{{- range $namespace, $names := $secrets }}
{{- $rules := include "injector.rule" (list "secrets" "get, list, watch" $names) }}
{{- include "injector.grant" (dict "root" $ "name" (print $globalName ":secrets") "namespace" $namespace "rules" $rules) }}
{{- end }}
{{- end }}
