{{- /* Takes a list: the root context, an alert's name and its own labels. It gives the labels, and begins the annotations. */}}
{{- define "injector.alert" }}
{{- $rule := (first .).Values.metrics.prometheusRule }}
{{- $name := index . 1 -}}
labels: {{ merge dict (get ($rule.alertLabels | default dict) $name | default dict) ($rule.ruleLabels | default dict) (last .) | toJson }}
annotations:
  {{- with $rule.runbookBaseURL }}
  runbook_url: {{ printf "%s/monitoring.md#%s" (trimSuffix "/" .) (lower $name) | quote }}
  {{- end }}
{{- end }}

{{- with .Values.metrics.prometheusRule }}
{{- if .enabled }}
{{- $ours := .matchers | default (printf "namespace=%q, job=%q" (include "injector.namespace" $) (include "injector.fullname" $)) }}
{{- $leading := printf "and on (instance) cainjector_leader{%s} == 1" $ours }}
{{- $target := "{{ $labels.kind }} {{ with $labels.target_namespace }}{{ . }}/{{ end }}{{ $labels.target }}" }}
{{- $theirs := .apiServerMatchers | default `name=~".*"` }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "injector.fullname" $ | quote }}
  namespace: {{ include "injector.namespace" $ | quote }}
  labels: {{- include "injector.labelsWith" (list $ .labels) | nindent 4 }}
spec:
  groups:
    - name: cainjector
      rules:
        - alert: CainjectorCallsFailing
          expr: {{ printf `max by (namespace, kind, target_namespace, target) (max_over_time(cainjector_target_warning{%s, reason=~"Server.*|Service.*|NoEndpoints|Bundle(Empty|Invalid|Expired)", reason!~"ServerUnreachable|ServerNotChecked|ServerCertificateStale|ServiceHeadless"}[3m]))` $ours | toJson }}
          for: 5m
          {{- include "injector.alert" (list $ "CainjectorCallsFailing" (dict "severity" "critical")) | nindent 10 }}
            summary: {{ print "Calls to a server of " $target " are failing." | quote }}
            description: Run cainjector status for the Pod, the cause and the fix.

        {{- /* A short-lived certificate always ends within days. It raises the alert only once its renewal is overdue. */}}
        - alert: CainjectorCallsWillFail
          expr: {{ printf "min by (namespace, kind, target_namespace, target) (cainjector_target_calls_fail_timestamp_seconds{%s} unless cainjector_target_renewal_due_timestamp_seconds{%s} > time()) - time() < %d * 86400" $ours $ours (int .expiryDays) | toJson }}
          for: 30m
          {{- include "injector.alert" (list $ "CainjectorCallsWillFail" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ printf "Calls to a server of %s will fail within %d days." $target (int .expiryDays) | quote }}
            description: Run cainjector status for the date and the certificate.

        - alert: CainjectorServerNotChecked
          expr: {{ printf `max by (namespace, kind, target_namespace, target) (max_over_time(cainjector_target_warning{%s, reason=~"ServerUnreachable|ServerNotChecked|UnverifiedServer|ServiceHeadless|ClientCertificateRequired"}[3m]))` $ours | toJson }}
          for: 15m
          {{- include "injector.alert" (list $ "CainjectorServerNotChecked" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ print "Whether calls to a server of " $target " pass is not known." | quote }}
            description: Run cainjector status, or read the target's Events, for what is in the way.

        {{- /* The series lasts while a Pod stays stale. The counter also covers a restart after which its Pods fail in another way. */}}
        - alert: CainjectorRestartFailed
          expr: {{ printf `max by (namespace) (cainjector_target_warning{%s, reason="RestartFailed"} or increase(cainjector_restarts_total{%s, result="failed"}[1h]) > 0)` $ours $ours | toJson }}
          for: 1m
          {{- include "injector.alert" (list $ "CainjectorRestartFailed" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ "A restart of a stale server did not help." | quote }}
            description: The RestartFailed Events name the workload. It is not restarted again for that certificate.

        {{- /* The next two alerts use the API server's own counters. A burst that is over within five minutes raises neither alert. */}}
        - alert: CainjectorAPIServerCallsFailing
          expr: {{ printf `sum by (name) (increase(apiserver_admission_webhook_rejection_count{%s, error_type="calling_webhook_error"}[5m]) or label_replace(increase(apiserver_crd_conversion_webhook_duration_seconds_count{%s, succeeded="false"}[5m]), "name", "$1", "crd_name", "(.*)")) > 0` $theirs $theirs | toJson }}
          for: 10m
          {{- include "injector.alert" (list $ "CainjectorAPIServerCallsFailing" (dict "severity" "warning" "namespace" (include "injector.namespace" $))) | nindent 10 }}
            summary: {{ "The API server's calls to {{ $labels.name }} keep failing." | quote }}
            description: Run cainjector status with that name.

        - alert: CainjectorAPIServerCallsFailingOpen
          expr: {{ printf `sum by (name) (increase(apiserver_admission_webhook_fail_open_count{%s}[5m])) > 0` $theirs | toJson }}
          for: 10m
          {{- include "injector.alert" (list $ "CainjectorAPIServerCallsFailingOpen" (dict "severity" "warning" "namespace" (include "injector.namespace" $))) | nindent 10 }}
            summary: {{ "The webhook {{ $labels.name }} is being skipped, because calls to it fail." | quote }}
            description: Run cainjector status with that name.

        - alert: CainjectorStartupCycle
          expr: {{ printf "max by (namespace, kind, target, webhook) (cainjector_startup_cycle{%s})" $ours | toJson }}
          for: 15m
          {{- include "injector.alert" (list $ "CainjectorStartupCycle" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ "The webhook {{ $labels.webhook }} would keep the cluster from coming back if every Pod stopped." | quote }}
            description: Run cainjector preflight for the cycle and the patch that breaks it.

        - alert: CainjectorNoLeader
          expr: {{ printf "absent(cainjector_leader{%s} == 1)" $ours | toJson }}
          for: 5m
          {{- include "injector.alert" (list $ "CainjectorNoLeader" (dict "severity" "critical" "namespace" (include "injector.namespace" $))) | nindent 10 }}
            summary: No replica of cainjector leads, so no CA is being injected.
            description: Check that its Pods run, and read their logs and /readyz.

        - alert: CainjectorKindNotWatched
          expr: {{ printf "max by (namespace, kind) (cainjector_kind_watched{%s}) == 0" $ours | toJson }}
          for: 15m
          {{- include "injector.alert" (list $ "CainjectorKindNotWatched" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ "cainjector cannot watch the kind {{ $labels.kind }}." | quote }}
            description: The kind is forbidden or not served. The injector's log says which.

        {{- /* Neither a change of reason nor a gap between two leaders may restart the wait. Only the leader's series can end the wait. */}}
        - alert: CainjectorTargetNotInjected
          expr: {{ printf `max by (namespace, kind, target_namespace, target) (max_over_time(cainjector_target_status{%s, state!~"Injected|NothingToInject"}[3m])) unless on (namespace, kind, target_namespace, target) (cainjector_target_status{%s, state=~"Injected|NothingToInject"} %s)` $ours $ours $leading | toJson }}
          for: 10m
          {{- include "injector.alert" (list $ "CainjectorTargetNotInjected" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ print $target " is not injected." | quote }}
            description: Run cainjector status, or read the target's Events, for the cause and the fix.

        {{- /* If the CA's end is the forecast failure, its renewal may be known not to be due yet. */}}
        - alert: CainjectorCAExpiringSoon
          expr: {{ printf "min by (namespace, kind, target_namespace, target) (cainjector_target_ca_expiry_timestamp_seconds{%[1]s}) - time() < %[2]d * 86400 unless on (namespace, kind, target_namespace, target) (cainjector_target_calls_fail_timestamp_seconds{%[1]s} == cainjector_target_ca_expiry_timestamp_seconds{%[1]s} and cainjector_target_renewal_due_timestamp_seconds{%[1]s} > time())" $ours (int .expiryDays) | toJson }}
          for: 15m
          {{- include "injector.alert" (list $ "CainjectorCAExpiringSoon" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ printf "The CA of %s expires within %d days." $target (int .expiryDays) | quote }}
            description: Renew the CA. cainjector status names its source.

        - alert: CainjectorWriteConflict
          expr: {{ printf `max by (namespace, kind, target_namespace, target, reason) (cainjector_target_warning{%s, reason=~"WriteConflict|CertManagerInjectorRunning"})` $ours | toJson }}
          for: 5m
          {{- include "injector.alert" (list $ "CainjectorWriteConflict" (dict "severity" "warning")) | nindent 10 }}
            summary: {{ print "Another writer keeps changing " $target "." | quote }}
            description: The target's Events name the writer and say how to stop it.
{{- end }}
{{- end }}
