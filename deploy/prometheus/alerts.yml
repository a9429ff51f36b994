# Every process reports the gauges that it does not keep as 0, so rules take their maximum.
groups:
  - name: paddock-alerts
    rules:
      - alert: PaddockLandingViolation
        expr: sum(increase(paddock_landing_violations_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A landed transaction broke its sandbox's rules, and the sandbox is paused.
          runbook: docs/monitoring.md#paddocklandingviolation

      - alert: PaddockFalseExpiry
        expr: sum(increase(paddock_false_expiries_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: An action that was recorded as expired had landed, and may have been sent again.
          runbook: docs/monitoring.md#paddockfalseexpiry

      - alert: PaddockLossStop
        expr: sum(increase(paddock_loss_stops_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A loss limit has been passed, and its sandboxes are stopped until their owner resumes them.
          runbook: docs/monitoring.md#paddocklossstop

      - alert: PaddockLossChecksStalled
        expr: time() - max(paddock_loss_last_check_timestamp_seconds) > 60
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Loss limits are not being checked, so none can stop a sandbox.
          runbook: docs/monitoring.md#paddocklosschecksstalled

      - alert: PaddockLandingsPartlyJudged
        expr: sum(increase(paddock_landings_partly_judged_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A landing could not be judged by the rules that signed it.
          runbook: docs/monitoring.md#paddocklandingspartlyjudged

      - alert: PaddockRecordsDifferFromChain
        expr: max(paddock_unreconciled_wallets) > 0
        labels: { severity: critical }
        annotations:
          summary: A wallet's records differ from the chain.
          runbook: docs/monitoring.md#paddockrecordsdifferfromchain

      - alert: PaddockHistoryUnsealed
        expr: max(paddock_unsealed_age_seconds) > 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Records wait to be sealed in the audit log.
          runbook: docs/monitoring.md#paddockhistoryunsealed

      - alert: PaddockServiceDown
        expr: absent(paddock_build_info{component="api"}) or absent(paddock_build_info{component="worker"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.component }} is running.
          runbook: docs/monitoring.md#paddockservicedown

      - alert: PaddockIndexerBehind
        expr: >-
          max(paddock_indexer_lag_slots) > 150
          or time() - max(paddock_indexer_last_pass_timestamp_seconds) > 60
          or absent(paddock_indexer_last_pass_timestamp_seconds)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The indexer is stopped or far behind the chain.
          runbook: docs/monitoring.md#paddockindexerbehind

      - alert: PaddockRPCDown
        expr: time() - min(paddock_rpc_last_success_timestamp_seconds) > 45
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A service gets no answer from any RPC endpoint.
          runbook: docs/monitoring.md#paddockrpcdown

      - alert: PaddockRPCEndpointDown
        expr: min by (index) (paddock_rpc_endpoint_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: RPC endpoint {{ $labels.index }} is down, lagging or on another chain.
          runbook: docs/monitoring.md#paddockrpcendpointdown

      - alert: PaddockRPCFailing
        expr: sum(outcome:paddock_rpc_requests:rate5m{outcome!="ok"}) / sum(outcome:paddock_rpc_requests:rate5m) > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over a fifth of RPC requests fail.
          runbook: docs/monitoring.md#paddockrpcfailing

      - alert: PaddockDatabaseOrRedisDown
        expr: min by (dependency) (paddock_dependency_up{dependency!="rpc"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A service cannot reach {{ $labels.dependency }}.
          runbook: docs/monitoring.md#paddockdatabaseorredisdown

      - alert: PaddockQueueGrowing
        expr: >-
          max(paddock_queue_oldest_age_seconds) > 30
          or max(paddock_queue_depth) > 1000 and max(deriv(paddock_queue_depth[5m])) > 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: Actions arrive faster than workers finish them.
          runbook: docs/monitoring.md#paddockqueuegrowing

      # A blockhash lives 150 blocks, a minute at most, so by now a sent action has landed or can be proven expired.
      - alert: PaddockActionsStuckSent
        expr: max(paddock_oldest_sent_age_seconds) > 180
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A signed action has neither landed nor expired.
          runbook: docs/monitoring.md#paddockactionsstucksent

      - alert: PaddockLandingsUnread
        expr: max(paddock_unread_landings) > 100
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Actions land, but their transactions cannot be read.
          runbook: docs/monitoring.md#paddocklandingsunread

      - alert: PaddockRefusalSurge
        expr: >-
          sum(code:paddock_refusals:rate5m) > 1
          unless sum(code:paddock_refusals:rate5m) < 3 * sum(rate(paddock_refusals_total[1h] offset 15m))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Refusals run at over three times their usual rate.
          runbook: docs/monitoring.md#paddockrefusalsurge

      - alert: PaddockDecodeFailures
        expr: sum(increase(paddock_decode_failures_total[10m])) > 5
        labels: { severity: warning }
        annotations:
          summary: Landed transactions fail to decode.
          runbook: docs/monitoring.md#paddockdecodefailures

      - alert: PaddockStageFailing
        expr: stage:paddock_stage_errors:rate5m > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.stage }} stage keeps failing.
          runbook: docs/monitoring.md#paddockstagefailing

      - alert: PaddockStageSlow
        expr: >-
          stage:paddock_stage_duration_seconds:p99_5m{stage!~"queue|land"} > 2
          or stage:paddock_stage_duration_seconds:p99_5m{stage="land"} > 30
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.stage }} stage is slow.
          runbook: docs/monitoring.md#paddockstageslow

  # Each of these fires for the whole fleet, and for each label in A4_METRIC_LABELS.
  - name: paddock-fleet-alerts
    rules:
      - alert: PaddockLandingRateLow
        expr: label:paddock_landed:ratio5m < 0.8 and label:paddock_outcomes:rate5m > 0.03
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over a fifth of signed actions fail or expire in {{ or $labels.label "the fleet" }}.
          runbook: docs/monitoring.md#paddocklandingratelow

      - alert: PaddockLandingSlow
        expr: label:paddock_land_duration_seconds:p50_5m > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Half the actions take over 5 seconds to land in {{ or $labels.label "the fleet" }}.
          runbook: docs/monitoring.md#paddocklandingslow

      - alert: PaddockFeesHigh
        expr: label:paddock_fee_lamports:mean5m > 1e6
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A landing costs over 0.001 SOL in fees in {{ or $labels.label "the fleet" }}.
          runbook: docs/monitoring.md#paddockfeeshigh

      - alert: PaddockValueFalling
        expr: label:paddock_value_lamports:max < 0.75 * (label:paddock_value_lamports:max offset 1h > 1e8)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Value has fallen by a quarter within an hour in {{ or $labels.label "the fleet" }}.
          runbook: docs/monitoring.md#paddockvaluefalling

      - alert: PaddockLosingMoney
        expr: >-
          label:paddock_profit_lamports:max offset 1h - label:paddock_profit_lamports:max
          > 0.1 * (label:paddock_value_lamports:max offset 1h > 1e8)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A tenth of the value was lost within an hour in {{ or $labels.label "the fleet" }}.
          runbook: docs/monitoring.md#paddocklosingmoney

      - alert: PaddockWalletsLow
        expr: label:paddock_low_wallets:max > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Wallets are low on SOL in {{ or $labels.label "the fleet" }}.
          runbook: docs/monitoring.md#paddockwalletslow
