# Ten minutes of series, and what each panel of the dashboard must show at their end.
series:
  - {series: 'cainjector_leader{namespace="cainjector", instance="a"}', values: 1x10}
  - {series: 'cainjector_leader{namespace="cainjector", instance="b"}', values: 0x10}
  - {series: 'cainjector_kind_watched{namespace="cainjector", instance="a", kind="apiservice"}', values: 1x10}
  - {series: 'cainjector_target_warning{namespace="cainjector", instance="a", kind="apiservice", target="expired", reason="ServerCertificateExpired"}', values: 1x10}
  - {series: 'cainjector_target_warning{namespace="cainjector", instance="a", kind="apiservice", target="fenced", reason="ServerUnreachable"}', values: 1x10}
  - {series: 'cainjector_target_status{namespace="cainjector", instance="a", kind="apiservice", target="refused", state="Refused", reason="ConsentMissing"}', values: 1x10}
  - {series: 'cainjector_target_status{namespace="cainjector", instance="a", kind="apiservice", target="rotating", state="Injected"}', values: 1x10}
  - {series: 'cainjector_target_status{namespace="cainjector", instance="b", kind="apiservice", target="rotating", state="OutOfDate"}', values: 1x10}
  - {series: 'cainjector_target_calls_fail_timestamp_seconds{namespace="cainjector", instance="a", kind="apiservice", target="rotating"}', values: 87000x10}
  - {series: 'cainjector_target_ca_expiry_timestamp_seconds{namespace="cainjector", instance="a", kind="apiservice", target="rotating"}', values: 173400x10}
  - {series: 'cainjector_target_retired_cas{namespace="cainjector", instance="a", kind="apiservice", target="rotating"}', values: 2x10}
  - {series: 'cainjector_target_retired_cas{namespace="cainjector", instance="a", kind="apiservice", target="refused"}', values: 0x10}
  - {series: 'cainjector_writes_total{namespace="cainjector", instance="a", kind="apiservice", purpose="bundle", result="success"}', values: 0+15x10}
  - {series: 'cainjector_writes_total{namespace="cainjector", instance="a", kind="apiservice", purpose="bundle", result="rejected"}', values: 0+30x10}
  - {series: 'cainjector_injection_delay_seconds_bucket{namespace="cainjector", instance="a", le="1"}', values: 0+60x10}
  - {series: 'cainjector_injection_delay_seconds_bucket{namespace="cainjector", instance="a", le="+Inf"}', values: 0+60x10}
  - {series: 'process_resident_memory_bytes{namespace="cainjector", instance="a"}', values: 40000000x10}
  - {series: 'process_resident_memory_bytes{namespace="cainjector", instance="other"}', values: 1x10}
  - {series: 'apiserver_admission_webhook_rejection_count{error_type="calling_webhook_error",name="closed.example.com",operation="CREATE",rejection_code="503",type="validating"}', values: 0+15x10}
  - {series: 'apiserver_admission_webhook_fail_open_count{name="open.example.com",type="validating"}', values: 0+15x10}
  - {series: 'apiserver_crd_conversion_webhook_duration_seconds_count{crd_name="widgets.counted.example.org",from_version="v2",succeeded="false",to_version="v1"}', values: 0+15x10}

panels:
  Calls that fail a minute:
    - {labels: '{name="closed.example.com"}', value: 15}
    - {labels: '{name="widgets.counted.example.org"}', value: 15}
  Calls that fail open a minute:
    - {labels: '{name="open.example.com"}', value: 15}
  Targets whose calls fail:
    - {labels: '{}', value: 1}
  Why they fail:
    - {labels: '{kind="apiservice", target="expired", reason="ServerCertificateExpired"}', value: 1}
  Targets that could not be checked:
    - {labels: '{}', value: 1}
  Until the first failure:
    - {labels: '{}', value: 86400}
  Until calls fail:
    - {labels: '{kind="apiservice", target="rotating"}', value: 86400}
  Until the CA expires:
    - {labels: '{kind="apiservice", target="rotating"}', value: 172800}
  Not injected:
    - {labels: '{kind="apiservice", target="refused", state="Refused", reason="ConsentMissing"}', value: 1}
  Warnings:
    - {labels: '{kind="apiservice", target="expired", reason="ServerCertificateExpired"}', value: 1}
    - {labels: '{kind="apiservice", target="fenced", reason="ServerUnreachable"}', value: 1}
  Retired CAs still trusted:
    - {labels: '{kind="apiservice", target="rotating"}', value: 2}
  Bundles written a minute:
    - {labels: '{kind="apiservice"}', value: 15}
  Leaders:
    - {labels: '{}', value: 1}
  Kinds not watched:
    - {labels: '{}', value: 0}
  Failed writes a minute:
    - {labels: '{result="rejected"}', value: 30}
  Injection delay, 99th percentile:
    - {labels: '{}', value: 0.99}
  Memory:
    - {labels: '{instance="a"}', value: 40000000}
