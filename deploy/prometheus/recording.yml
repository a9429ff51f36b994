groups:
  - name: paddock-recording
    rules:
      - record: status:paddock_actions:rate1m
        expr: sum by (status) (rate(paddock_actions_total[1m]))
      - record: code:paddock_refusals:rate5m
        expr: sum by (code) (rate(paddock_refusals_total[5m]))
      - record: stage:paddock_stage_errors:rate5m
        expr: sum by (stage) (rate(paddock_stage_errors_total[5m]))
      - record: stage:paddock_stage_duration_seconds:p50_5m
        expr: histogram_quantile(0.5, sum by (stage, le) (rate(paddock_stage_duration_seconds_bucket[5m])))
      - record: stage:paddock_stage_duration_seconds:p99_5m
        expr: histogram_quantile(0.99, sum by (stage, le) (rate(paddock_stage_duration_seconds_bucket[5m])))
      - record: outcome:paddock_rpc_requests:rate5m
        expr: sum by (outcome) (rate(paddock_rpc_requests_total[5m]))
