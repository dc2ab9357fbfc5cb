{{- /* The rules that span several values, and the rules that the schema could not explain. */}}
{{- /* lookup finds nothing under helm lint and helm template. */}}
{{- if and (not .Values.image.repository) (not (.Values.global).imageRegistry) (lookup "v1" "Namespace" "" "kube-system") }}
{{- fail "image.repository is not set, and no image is published. `make deploy IMAGE=registry.example.com/cainjector` builds one, pushes it and installs this chart" }}
{{- end }}

{{- if not (include "injector.enabled" .Values.sources) }}
{{- fail "sources: enable at least one" }}
{{- end }}
{{- if not (or (include "injector.enabled" .Values.controllers) .Values.extraKinds) }}
{{- fail "controllers: enable at least one, or declare a kind in extraKinds" }}
{{- end }}

{{- range $level, $list := dict "namespaces" "namespaces" "named" "secrets" }}
{{- $chosen := eq $.Values.secretAccess.level $level }}
{{- if and $chosen (not (get $.Values.secretAccess $list)) }}
{{- fail (printf "secretAccess.level is %s, so secretAccess.%s must not be empty" $level $list) }}
{{- else if and (not $chosen) (get $.Values.secretAccess $list) }}
{{- fail (printf "secretAccess.%s has no effect unless secretAccess.level is %s" $list $level) }}
{{- end }}
{{- end }}

{{- $declared := list }}
{{- range $i, $kind := .Values.extraKinds }}
{{- if has $kind.resource (list "secret" "secrets" "secrets.v1" "secrets.core") }}
{{- fail (printf "extraKinds[%d]: secrets cannot be a kind" $i) }}
{{- else if has $kind.resource $declared }}
{{- fail (printf "extraKinds[%d]: %s is declared twice; list all its fields in one entry" $i $kind.resource) }}
{{- end }}
{{- $declared = append $declared $kind.resource }}
{{- end }}

{{- if eq (int .Values.metrics.port) (int .Values.probes.port) }}
{{- fail "metrics.port and probes.port must differ" }}
{{- end }}

{{- range $value, $set := dict
  "retain: until-unused" (eq .Values.retain "until-unused")
  "verifyThroughAPIServer" .Values.verifyThroughAPIServer
  "restartStaleServers" (include "injector.restarts" .) }}
{{- if and $set (not (include "injector.interval" $.Values.verifyInterval)) }}
{{- fail (print $value " needs a verifyInterval") }}
{{- end }}
{{- end }}
{{- if and .Values.restartDelay (not (include "injector.interval" .Values.restartDelay)) }}
{{- fail "restartDelay must be more than zero" }}
{{- end }}
