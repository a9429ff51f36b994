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

  # Each of these has a series for every label in A4_METRIC_LABELS, and one without a label for the whole fleet.
  - name: paddock-fleet
    rules:
      - record: label:paddock_landings:rate5m
        expr: >-
          sum(rate(paddock_actions_total{status=~"landed|failed"}[5m]))
          or sum by (label) (rate(paddock_label_actions_total{status=~"landed|failed"}[5m]))
      - record: label:paddock_outcomes:rate5m
        expr: >-
          sum(rate(paddock_actions_total{status=~"landed|failed|expired"}[5m]))
          or sum by (label) (rate(paddock_label_actions_total[5m]))
      - record: label:paddock_landed:ratio5m
        expr: >-
          sum(rate(paddock_actions_total{status="landed"}[5m])) / label:paddock_outcomes:rate5m
          or sum by (label) (rate(paddock_label_actions_total{status="landed"}[5m])) / label:paddock_outcomes:rate5m
      - record: label:paddock_land_duration_seconds:p50_5m
        expr: >-
          histogram_quantile(0.5, sum by (le) (rate(paddock_stage_duration_seconds_bucket{stage="land"}[5m])))
          or histogram_quantile(0.5, sum by (label, le) (rate(paddock_label_land_duration_seconds_bucket[5m])))
      - record: label:paddock_land_duration_seconds:p99_5m
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(paddock_stage_duration_seconds_bucket{stage="land"}[5m])))
          or histogram_quantile(0.99, sum by (label, le) (rate(paddock_label_land_duration_seconds_bucket[5m])))
      - record: label:paddock_fees_paid_lamports:rate5m
        expr: >-
          sum(rate(paddock_fees_paid_lamports_total[5m]))
          or sum by (label) (rate(paddock_label_fees_paid_lamports_total[5m]))
      - record: label:paddock_value_lamports:max
        expr: >-
          max(paddock_fleet_value_lamports)
          or max by (label) (paddock_label_value_lamports)
      - record: label:paddock_profit_lamports:max
        expr: >-
          max(paddock_fleet_profit_lamports)
          or max by (label) (paddock_label_profit_lamports)
      - record: label:paddock_low_wallets:max
        expr: >-
          max(paddock_fleet_low_wallets)
          or max by (label) (paddock_label_low_wallets)
      - record: label:paddock_fee_lamports:mean5m
        expr: label:paddock_fees_paid_lamports:rate5m / label:paddock_landings:rate5m
