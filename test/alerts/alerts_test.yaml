# `make test-alerts` renders the chart's rules and runs these with promtool.
rule_files: [../../.tools/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a failover is no alert, five minutes without a leader are
    interval: 1m
    input_series:
      - {series: 'cainjector_leader{namespace="cainjector", job="cainjector", instance="a"}', values: 1x4 0x30}
      - {series: 'cainjector_leader{namespace="cainjector", job="cainjector", instance="b"}', values: 0x6 1x7 0x20}
      - {series: 'cainjector_leader{namespace="other", job="cainjector", instance="c"}', values: 1x35}
    alert_rule_test:
      - {eval_time: 6m, alertname: CainjectorNoLeader}
      - {eval_time: 18m, alertname: CainjectorNoLeader}
      - eval_time: 21m
        alertname: CainjectorNoLeader
        exp_alerts: &noLeader
          - exp_labels: {namespace: cainjector, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectornoleader
              summary: No replica of cainjector leads, so no CA is being injected.
              description: Check that its Pods run, and read their logs and /readyz.

  - name: no Pod at all is no leader
    alert_rule_test:
      - {eval_time: 6m, alertname: CainjectorNoLeader, exp_alerts: *noLeader}

  - name: a kind that no replica can watch
    interval: 1m
    input_series:
      - {series: 'cainjector_kind_watched{namespace="cainjector", job="cainjector", instance="a", kind="apiservice"}', values: 0x20}
      - {series: 'cainjector_kind_watched{namespace="cainjector", job="cainjector", instance="a", kind="configmaps"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: CainjectorKindNotWatched}
      - eval_time: 16m
        alertname: CainjectorKindNotWatched
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: apiservice}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorkindnotwatched
              summary: cainjector cannot watch the kind apiservice.
              description: The kind is forbidden or not served. The injector's log says which.

  - name: a target that is not injected alerts once
    interval: 1m
    input_series:
      - {series: 'cainjector_leader{namespace="cainjector", job="cainjector", instance="a"}', values: 1x20}
      - {series: 'cainjector_leader{namespace="cainjector", job="cainjector", instance="b"}', values: 0x20}
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="a", kind="configmaps", target_namespace="team", target="trust", state="OutOfDate", reason="WriteRejected"}'
        values: 1x20
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="b", kind="configmaps", target_namespace="team", target="trust", state="OutOfDate"}'
        values: 1x20
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="fine", state="Injected"}'
        values: 1x20
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="a", kind="customresourcedefinition", target="plain", state="NothingToInject"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 9m, alertname: CainjectorTargetNotInjected}
      - eval_time: 11m
        alertname: CainjectorTargetNotInjected
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: configmaps, target_namespace: team, target: trust}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectortargetnotinjected
              summary: configmaps team/trust is not injected.
              description: Run cainjector status, or read the target's Events, for the cause and the fix.

  - name: the wait survives a change of reason, and a new leader after a gap
    interval: 1m
    input_series:
      - {series: 'cainjector_leader{namespace="cainjector", job="cainjector", instance="a"}', values: 1x5 stale}
      - {series: 'cainjector_leader{namespace="cainjector", job="cainjector", instance="b"}', values: _x7 1x20}
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="t", state="OutOfDate", reason="WriteFailed"}'
        values: 1x2 stale
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="t", state="OutOfDate", reason="WriteRejected"}'
        values: _x3 1x2 stale
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="b", kind="apiservice", target="t", state="OutOfDate", reason="WriteRejected"}'
        values: _x7 1x5 stale
      - series: 'cainjector_target_status{namespace="cainjector", job="cainjector", instance="b", kind="apiservice", target="t", state="Injected"}'
        values: _x13 1x5
    alert_rule_test:
      - eval_time: 11m
        alertname: CainjectorTargetNotInjected
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: apiservice, target: t}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectortargetnotinjected
              summary: apiservice t is not injected.
              description: Run cainjector status, or read the target's Events, for the cause and the fix.
      - {eval_time: 13m, alertname: CainjectorTargetNotInjected}

  - name: a CA alerts from seven days before its expiry until it is renewed
    interval: 1m
    input_series:
      # Seven days and ten minutes, and after half an hour a year.
      - series: 'cainjector_target_ca_expiry_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="v1.example.com"}'
        values: 605400x30 31536000x10
    alert_rule_test:
      - {eval_time: 24m, alertname: CainjectorCAExpiringSoon}
      - eval_time: 28m
        alertname: CainjectorCAExpiringSoon
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: apiservice, target: v1.example.com}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorcaexpiringsoon
              summary: The CA of apiservice v1.example.com expires within 7 days.
              description: Renew the CA. cainjector status names its source.
      - {eval_time: 33m, alertname: CainjectorCAExpiringSoon}

  - name: a CA whose renewal is not due yet does not alert, unless the forecast is about another certificate
    interval: 1m
    input_series:
      # Both end in six days, and each target has a renewal that is due in two.
      - series: 'cainjector_target_ca_expiry_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="planned"}'
        values: 518400x30
      - series: 'cainjector_target_calls_fail_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="planned"}'
        values: 518400x30
      - series: 'cainjector_target_renewal_due_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="planned"}'
        values: 172800x30
      - series: 'cainjector_target_ca_expiry_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="leaf"}'
        values: 518400x30
      - series: 'cainjector_target_calls_fail_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="leaf"}'
        values: 259200x30
      - series: 'cainjector_target_renewal_due_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="leaf"}'
        values: 172800x30
    alert_rule_test:
      - eval_time: 20m
        alertname: CainjectorCAExpiringSoon
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: apiservice, target: leaf}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorcaexpiringsoon
              summary: The CA of apiservice leaf expires within 7 days.
              description: Renew the CA. cainjector status names its source.

  - name: a lasting fight alerts, and neither a short one nor another warning does
    interval: 1m
    input_series:
      - series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="long", reason="WriteConflict"}'
        values: 1x10
      - series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="short", reason="WriteConflict"}'
        values: 1x2 stale
      - series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="untidy", reason="MultipleSources"}'
        values: 1x10
    alert_rule_test:
      - eval_time: 6m
        alertname: CainjectorWriteConflict
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: apiservice, target: long, reason: WriteConflict}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorwriteconflict
              summary: Another writer keeps changing apiservice long.
              description: The target's Events name the writer and say how to stop it.

  - name: calls that fail alert, and neither a rollout nor a server that only the injector cannot reach does
    interval: 1m
    input_series:
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="expired", reason="ServerCertificateExpired"}', values: 1x10}
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="pasted", reason="BundleExpired"}', values: 1x10}
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="rollout", reason="NoEndpoints"}', values: 1 stale}
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="fenced", reason="ServerUnreachable"}', values: 1x10}
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="stale", reason="ServerCertificateStale"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: CainjectorCallsFailing
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: critical, kind: apiservice, target: expired}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorcallsfailing
              summary: Calls to a server of apiservice expired are failing.
              description: Run cainjector status for the Pod, the cause and the fix.
          - exp_labels: {namespace: cainjector, severity: critical, kind: apiservice, target: pasted}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorcallsfailing
              summary: Calls to a server of apiservice pasted are failing.
              description: Run cainjector status for the Pod, the cause and the fix.

  - name: a forecast alerts unless it is far off, or a renewal is still to be expected
    interval: 1m
    input_series:
      - {series: 'cainjector_target_calls_fail_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="stale"}', values: 86400x40}
      - {series: 'cainjector_target_calls_fail_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="far"}', values: 8640000x40}
      - {series: 'cainjector_target_calls_fail_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="brief"}', values: 86400x40}
      - {series: 'cainjector_target_renewal_due_timestamp_seconds{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="brief"}', values: 64800x40}
    alert_rule_test:
      - eval_time: 31m
        alertname: CainjectorCallsWillFail
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: apiservice, target: stale}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorcallswillfail
              summary: Calls to a server of apiservice stale will fail within 7 days.
              description: Run cainjector status for the date and the certificate.

  - name: a server that cannot be judged is a warning after 15 minutes, and never critical
    interval: 1m
    input_series:
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="headless", reason="ServiceHeadless"}', values: 1x30}
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="brief", reason="ServerUnreachable"}', values: 1x5 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: CainjectorServerNotChecked}
      - {eval_time: 20m, alertname: CainjectorCallsFailing}
      - eval_time: 16m
        alertname: CainjectorServerNotChecked
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: apiservice, target: headless}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorservernotchecked
              summary: Whether calls to a server of apiservice headless pass is not known.
              description: Run cainjector status, or read the target's Events, for what is in the way.

  - name: a restart that did not help
    interval: 1m
    input_series:
      - {series: 'cainjector_restarts_total{namespace="cainjector", job="cainjector", instance="a", result="failed"}', values: 0x10 1x200}
      - {series: 'cainjector_target_warning{namespace="cainjector", job="cainjector", instance="a", kind="apiservice", target="stale", reason="RestartFailed"}', values: _x100 1x100}
    alert_rule_test:
      - {eval_time: 9m, alertname: CainjectorRestartFailed}
      - {eval_time: 90m, alertname: CainjectorRestartFailed}
      - eval_time: 15m
        alertname: CainjectorRestartFailed
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorrestartfailed
              summary: A restart of a stale server did not help.
              description: The RestartFailed Events name the workload. It is not restarted again for that certificate.
      - eval_time: 150m
        alertname: CainjectorRestartFailed
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorrestartfailed
              summary: A restart of a stale server did not help.
              description: The RestartFailed Events name the workload. It is not restarted again for that certificate.

  # TestTheAPIServersOwnCounts checks that a real API server gives just these series while calls fail.
  - name: the API server's own counters
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="closed.example.com",operation="CREATE",rejection_code="503",type="validating"}', values: 0 1 2 2x20 3+1x20}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="open.example.com",type="validating"}', values: 0 1 2 2x20 3+1x20}
      - {series: 'apiserver_crd_conversion_webhook_duration_seconds_count{crd_name="widgets.counted.example.org",from_version="v2",succeeded="false",to_version="v1"}', values: 0 1 2 2x20 3+1x20}
    alert_rule_test:
      - {eval_time: 15m, alertname: CainjectorAPIServerCallsFailing}
      - {eval_time: 15m, alertname: CainjectorAPIServerCallsFailingOpen}
      - eval_time: 40m
        alertname: CainjectorAPIServerCallsFailing
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, name: closed.example.com}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorapiservercallsfailing
              summary: The API server's calls to closed.example.com keep failing.
              description: Run cainjector status with that name.
          - exp_labels: {namespace: cainjector, severity: warning, name: widgets.counted.example.org}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorapiservercallsfailing
              summary: The API server's calls to widgets.counted.example.org keep failing.
              description: Run cainjector status with that name.
      - eval_time: 40m
        alertname: CainjectorAPIServerCallsFailingOpen
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, name: open.example.com}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorapiservercallsfailingopen
              summary: The webhook open.example.com is being skipped, because calls to it fail.
              description: Run cainjector status with that name.

  - name: a cycle
    interval: 1m
    input_series:
      - {series: 'cainjector_startup_cycle{namespace="cainjector",job="cainjector",kind="k",target="t",webhook="a.example.com",reason="StartupCycle"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: CainjectorStartupCycle}
      - eval_time: 20m
        alertname: CainjectorStartupCycle
        exp_alerts:
          - exp_labels: {namespace: cainjector, severity: warning, kind: k, target: t, webhook: a.example.com}
            exp_annotations:
              runbook_url: https://github.com/cainjector/cainjector/blob/main/docs/monitoring.md#cainjectorstartupcycle
              summary: The webhook a.example.com would keep the cluster from coming back if every Pod stopped.
              description: Run cainjector preflight for the cycle and the patch that breaks it.
