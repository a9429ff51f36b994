# promtool test rules alerts_test.yml
rule_files: [recording.yml, alerts.yml]
evaluation_interval: 1m

tests:
  - name: one violation
    interval: 1m
    input_series:
      - { series: 'paddock_landing_violations_total', values: 0x5 1x30 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockLandingViolation }
      - eval_time: 7m
        alertname: PaddockLandingViolation
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A landed transaction broke its sandbox's rules, and the sandbox is paused.
              runbook: docs/monitoring.md#paddocklandingviolation
      - { eval_time: 30m, alertname: PaddockLandingViolation }

  - name: a wallet that differs until it is mended
    interval: 1m
    input_series:
      - { series: 'paddock_unreconciled_wallets{instance="indexer"}', values: 0x5 1x5 0x10 }
      - { series: 'paddock_unreconciled_wallets{instance="api"}', values: 0x25 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockRecordsDifferFromChain }
      - eval_time: 7m
        alertname: PaddockRecordsDifferFromChain
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A wallet's records differ from the chain.
              runbook: docs/monitoring.md#paddockrecordsdifferfromchain
      - { eval_time: 13m, alertname: PaddockRecordsDifferFromChain }

  - name: sealing stops
    interval: 1m
    input_series:
      - { series: 'paddock_unsealed_age_seconds', values: 2x5 62+60x10 }
    alert_rule_test:
      - { eval_time: 7m, alertname: PaddockHistoryUnsealed }
      - eval_time: 9m
        alertname: PaddockHistoryUnsealed
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Records wait to be sealed in the audit log.
              runbook: docs/monitoring.md#paddockhistoryunsealed

  - name: one false expiry
    interval: 1m
    input_series:
      - { series: 'paddock_false_expiries_total', values: 0x5 1x30 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockFalseExpiry }
      - eval_time: 7m
        alertname: PaddockFalseExpiry
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: An action that was recorded as expired had landed, and may have been sent again.
              runbook: docs/monitoring.md#paddockfalseexpiry

  - name: one loss stop
    interval: 1m
    input_series:
      - { series: 'paddock_loss_stops_total', values: 0x5 1x30 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockLossStop }
      - eval_time: 7m
        alertname: PaddockLossStop
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A loss limit has been passed, and its sandboxes are stopped until their owner resumes them.
              runbook: docs/monitoring.md#paddocklossstop

  - name: loss checks that stop after ten minutes
    interval: 1m
    input_series:
      - { series: 'paddock_loss_last_check_timestamp_seconds', values: 0+60x10 600x10 }
    alert_rule_test:
      - { eval_time: 10m, alertname: PaddockLossChecksStalled }
      - eval_time: 14m
        alertname: PaddockLossChecksStalled
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Loss limits are not being checked, so none can stop a sandbox.
              runbook: docs/monitoring.md#paddocklosschecksstalled

  - name: one landing partly judged
    interval: 1m
    input_series:
      - { series: 'paddock_landings_partly_judged_total', values: 0x5 1x30 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockLandingsPartlyJudged }
      - eval_time: 7m
        alertname: PaddockLandingsPartlyJudged
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A landing could not be judged by the rules that signed it.
              runbook: docs/monitoring.md#paddocklandingspartlyjudged

  - name: the last worker stops
    interval: 1m
    input_series:
      - { series: 'paddock_build_info{component="api"}', values: 1x20 }
      - { series: 'paddock_build_info{component="worker",instance="a"}', values: 1x2 stale }
      - { series: 'paddock_build_info{component="worker",instance="b"}', values: 1x8 stale }
    alert_rule_test:
      - { eval_time: 8m, alertname: PaddockServiceDown }
      - eval_time: 11m
        alertname: PaddockServiceDown
        exp_alerts:
          - exp_labels: { severity: critical, component: "worker" }
            exp_annotations:
              summary: No worker is running.
              runbook: docs/monitoring.md#paddockservicedown

  - name: the indexer lags
    interval: 1m
    input_series:
      - { series: 'paddock_indexer_lag_slots', values: 2x5 400x5 }
      - { series: 'paddock_indexer_last_pass_timestamp_seconds', values: 0+60x11 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockIndexerBehind }
      - eval_time: 8m
        alertname: PaddockIndexerBehind
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The indexer is stopped or far behind the chain.
              runbook: docs/monitoring.md#paddockindexerbehind

  - name: the indexer hangs
    interval: 1m
    input_series:
      - { series: 'paddock_indexer_last_pass_timestamp_seconds{instance="api"}', values: 0x15 }
      - { series: 'paddock_indexer_last_pass_timestamp_seconds{instance="indexer"}', values: 0+60x5 300x10 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockIndexerBehind }
      - eval_time: 9m
        alertname: PaddockIndexerBehind
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The indexer is stopped or far behind the chain.
              runbook: docs/monitoring.md#paddockindexerbehind

  - name: nothing is scraped
    interval: 1m
    input_series:
      - { series: 'paddock_indexer_last_pass_timestamp_seconds', values: 0+60x5 stale }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockIndexerBehind }
      - eval_time: 8m
        alertname: PaddockIndexerBehind
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The indexer is stopped or far behind the chain.
              runbook: docs/monitoring.md#paddockindexerbehind

  - name: one service loses every endpoint
    interval: 1m
    input_series:
      - { series: 'paddock_rpc_last_success_timestamp_seconds{instance="api"}', values: 0+60x15 }
      - { series: 'paddock_rpc_last_success_timestamp_seconds{instance="worker"}', values: 0+60x5 300x10 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockRPCDown }
      - eval_time: 8m
        alertname: PaddockRPCDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A service gets no answer from any RPC endpoint.
              runbook: docs/monitoring.md#paddockrpcdown

  - name: the spare endpoint fails
    interval: 1m
    input_series:
      - { series: 'paddock_rpc_endpoint_up{index="0"}', values: 1x15 }
      - { series: 'paddock_rpc_endpoint_up{index="1"}', values: 1 0 1 0x12 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockRPCEndpointDown }
      - eval_time: 10m
        alertname: PaddockRPCEndpointDown
        exp_alerts:
          - exp_labels: { severity: warning, index: "1" }
            exp_annotations:
              summary: RPC endpoint 1 is down, lagging or on another chain.
              runbook: docs/monitoring.md#paddockrpcendpointdown

  - name: a provider starts to refuse
    interval: 1m
    input_series:
      - { series: 'paddock_rpc_requests_total{outcome="ok"}', values: 0+600x30 }
      - { series: 'paddock_rpc_requests_total{outcome="rate_limited"}', values: 0+10x10 400+300x20 }
    alert_rule_test:
      - { eval_time: 10m, alertname: PaddockRPCFailing }
      - eval_time: 25m
        alertname: PaddockRPCFailing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over a fifth of RPC requests fail.
              runbook: docs/monitoring.md#paddockrpcfailing

  - name: Redis goes away
    interval: 1m
    input_series:
      - { series: 'paddock_dependency_up{dependency="postgres"}', values: 1x10 }
      - { series: 'paddock_dependency_up{dependency="rpc"}', values: 0x10 }
      - { series: 'paddock_dependency_up{dependency="redis"}', values: 1x5 0x5 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockDatabaseOrRedisDown }
      - eval_time: 8m
        alertname: PaddockDatabaseOrRedisDown
        exp_alerts:
          - exp_labels: { severity: critical, dependency: "redis" }
            exp_annotations:
              summary: A service cannot reach redis.
              runbook: docs/monitoring.md#paddockdatabaseorredisdown

  - name: the queue grows, then drains
    interval: 1m
    input_series:
      - { series: 'paddock_queue_depth', values: 0+500x10 4800-200x15 }
    alert_rule_test:
      - { eval_time: 2m, alertname: PaddockQueueGrowing }
      - eval_time: 9m
        alertname: PaddockQueueGrowing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Actions arrive faster than workers finish them.
              runbook: docs/monitoring.md#paddockqueuegrowing
      - { eval_time: 20m, alertname: PaddockQueueGrowing }

  - name: a short queue does not move
    interval: 1m
    input_series:
      - { series: 'paddock_queue_depth', values: 3x10 }
      - { series: 'paddock_queue_oldest_age_seconds', values: 1x3 50x7 }
    alert_rule_test:
      - { eval_time: 3m, alertname: PaddockQueueGrowing }
      - eval_time: 9m
        alertname: PaddockQueueGrowing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Actions arrive faster than workers finish them.
              runbook: docs/monitoring.md#paddockqueuegrowing

  - name: an action stays sent
    interval: 1m
    input_series:
      - { series: 'paddock_oldest_sent_age_seconds', values: 0+60x10 }
    alert_rule_test:
      - { eval_time: 3m, alertname: PaddockActionsStuckSent }
      - eval_time: 7m
        alertname: PaddockActionsStuckSent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A signed action has neither landed nor expired.
              runbook: docs/monitoring.md#paddockactionsstucksent

  - name: unread landings pile up
    interval: 1m
    input_series:
      - { series: 'paddock_unread_landings', values: 20x6 500x10 }
    alert_rule_test:
      - { eval_time: 6m, alertname: PaddockLandingsUnread }
      - eval_time: 14m
        alertname: PaddockLandingsUnread
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Actions land, but their transactions cannot be read.
              runbook: docs/monitoring.md#paddocklandingsunread

  - name: a high but steady rate jumps tenfold
    interval: 1m
    input_series:
      - { series: 'paddock_refusals_total{code="sandbox-limit-window"}', values: 0+120x90 12000+1200x15 }
    alert_rule_test:
      - { eval_time: 90m, alertname: PaddockRefusalSurge }
      - eval_time: 102m
        alertname: PaddockRefusalSurge
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Refusals run at over three times their usual rate.
              runbook: docs/monitoring.md#paddockrefusalsurge

  - name: one failure, then many
    interval: 1m
    input_series:
      - { series: 'paddock_decode_failures_total', values: 0x3 1x8 5+4x5 }
    alert_rule_test:
      - { eval_time: 10m, alertname: PaddockDecodeFailures }
      - eval_time: 16m
        alertname: PaddockDecodeFailures
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Landed transactions fail to decode.
              runbook: docs/monitoring.md#paddockdecodefailures

  - name: simulations fail
    interval: 1m
    input_series:
      - { series: 'paddock_stage_errors_total{stage="send"}', values: 0+1x20 }
      - { series: 'paddock_stage_errors_total{stage="simulate"}', values: 0x5 60+60x15 }
    alert_rule_test:
      - { eval_time: 6m, alertname: PaddockStageFailing }
      - eval_time: 15m
        alertname: PaddockStageFailing
        exp_alerts:
          - exp_labels: { severity: warning, stage: "simulate" }
            exp_annotations:
              summary: The simulate stage keeps failing.
              runbook: docs/monitoring.md#paddockstagefailing

  - name: five seconds is slow to sign but not to land
    interval: 1m
    input_series:
      - { series: 'paddock_stage_duration_seconds_bucket{stage="sign",le="1"}', values: 0x20 }
      - { series: 'paddock_stage_duration_seconds_bucket{stage="sign",le="5"}', values: 0+60x20 }
      - { series: 'paddock_stage_duration_seconds_bucket{stage="sign",le="+Inf"}', values: 0+60x20 }
      - { series: 'paddock_stage_duration_seconds_bucket{stage="land",le="1"}', values: 0x20 }
      - { series: 'paddock_stage_duration_seconds_bucket{stage="land",le="5"}', values: 0+60x20 }
      - { series: 'paddock_stage_duration_seconds_bucket{stage="land",le="+Inf"}', values: 0+60x20 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PaddockStageSlow }
      - eval_time: 15m
        alertname: PaddockStageSlow
        exp_alerts:
          - exp_labels: { severity: warning, stage: "sign" }
            exp_annotations:
              summary: The sign stage is slow.
              runbook: docs/monitoring.md#paddockstageslow

  - name: one label stops landing, in a fleet that does well
    interval: 1m
    input_series:
      - { series: 'paddock_actions_total{status="landed"}', values: 0+600x40 }
      - { series: 'paddock_actions_total{status="expired"}', values: 0x10 10+10x30 }
      - { series: 'paddock_label_actions_total{label="bots",status="landed"}', values: 0+10x40 }
      - { series: 'paddock_label_actions_total{label="bots",status="expired"}', values: 0x10 10+10x30 }
    alert_rule_test:
      - { eval_time: 15m, alertname: PaddockLandingRateLow }
      - eval_time: 30m
        alertname: PaddockLandingRateLow
        exp_alerts:
          - exp_labels: { severity: warning, label: bots }
            exp_annotations:
              summary: Over a fifth of signed actions fail or expire in bots.
              runbook: docs/monitoring.md#paddocklandingratelow

  - name: landings slow down
    interval: 1m
    input_series:
      - { series: 'paddock_stage_duration_seconds_bucket{stage="land",le="5"}', values: 0+60x10 600x30 }
      - { series: 'paddock_stage_duration_seconds_bucket{stage="land",le="10"}', values: 0+60x40 }
      - { series: 'paddock_stage_duration_seconds_bucket{stage="land",le="+Inf"}', values: 0+60x40 }
    alert_rule_test:
      - { eval_time: 15m, alertname: PaddockLandingSlow }
      - eval_time: 30m
        alertname: PaddockLandingSlow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Half the actions take over 5 seconds to land in the fleet.
              runbook: docs/monitoring.md#paddocklandingslow

  - name: fees rise
    interval: 1m
    input_series:
      - { series: 'paddock_actions_total{status="landed"}', values: 0+10x40 }
      - { series: 'paddock_fees_paid_lamports_total', values: 0+50000x10 20500000+20000000x30 }
    alert_rule_test:
      - { eval_time: 15m, alertname: PaddockFeesHigh }
      - eval_time: 30m
        alertname: PaddockFeesHigh
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A landing costs over 0.001 SOL in fees in the fleet.
              runbook: docs/monitoring.md#paddockfeeshigh

  - name: half the value leaves
    interval: 1m
    input_series:
      - { series: 'paddock_fleet_value_lamports', values: 10000000000x70 5000000000x20 }
      - { series: 'paddock_label_value_lamports{label="bots"}', values: 1000000000x90 }
    alert_rule_test:
      - { eval_time: 70m, alertname: PaddockValueFalling }
      - eval_time: 80m
        alertname: PaddockValueFalling
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Value has fallen by a quarter within an hour in the fleet.
              runbook: docs/monitoring.md#paddockvaluefalling

  - name: a loss deepens, as two indexers see it
    interval: 1m
    input_series:
      - { series: 'paddock_fleet_value_lamports', values: 10000000000x90 }
      - { series: 'paddock_fleet_profit_lamports{instance="a"}', values: -500000000x70 -2000000000x20 }
      - { series: 'paddock_fleet_profit_lamports{instance="b"}', values: -500000000x70 -2000000000x20 }
    alert_rule_test:
      - { eval_time: 70m, alertname: PaddockLosingMoney }
      - eval_time: 80m
        alertname: PaddockLosingMoney
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A tenth of the value was lost within an hour in the fleet.
              runbook: docs/monitoring.md#paddocklosingmoney

  - name: wallets stay low
    interval: 1m
    input_series:
      - { series: 'paddock_fleet_low_wallets', values: 0x5 2x30 }
      - { series: 'paddock_label_low_wallets{label="bots"}', values: 0x5 1x30 }
      - { series: 'paddock_label_low_wallets{label="desk"}', values: 0x35 }
    alert_rule_test:
      - { eval_time: 15m, alertname: PaddockWalletsLow }
      - eval_time: 25m
        alertname: PaddockWalletsLow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Wallets are low on SOL in the fleet.
              runbook: docs/monitoring.md#paddockwalletslow
          - exp_labels: { severity: warning, label: bots }
            exp_annotations:
              summary: Wallets are low on SOL in bots.
              runbook: docs/monitoring.md#paddockwalletslow
