# promtool test rules deploy/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy desk raises nothing, though it is busy and retries a little
    interval: 1m
    input_series:
      - {series: 'refund_desk_silence_seconds{role="worker"}', values: 9+0x10}
      - {series: 'refund_desk_switch_on{shop="a"}', values: 1+0x10}
      - {series: 'refund_desk_recent_sends{shop="a"}', values: 1000+0x10}
      - {series: 'refund_desk_recent_retries{shop="a"}', values: 30+0x10}
      - {series: 'refund_desk_oldest_unknown_seconds{shop="a"}', values: 0+60x10}
      - {series: 'refund_desk_oldest_unsent_seconds{shop="a"}', values: 1+0x10}
      - {series: 'refund_desk_oldest_waiting_seconds{shop="a"}', values: 7200+60x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}

  - name: a long recall raises nothing while it moves, and an alert once it has stalled
    interval: 1m
    input_series:
      - {series: 'refund_desk_silence_seconds{role="worker"}', values: 9+0x20}
      - {series: 'refund_desk_switch_on{shop="a"}', values: 1+0x20}
      - {series: 'refund_desk_recent_sends{shop="a"}', values: 6000+0x10 0+0x9}
      - {series: 'refund_desk_oldest_unsent_seconds{shop="a"}', values: 1200+60x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="RefundApprovedButUnsent"}', value: 1}]

  - name: each trouble raises its alert, and a stopped shop's backlog raises no second one
    interval: 1m
    input_series:
      - {series: 'refund_desk_silence_seconds{role="worker"}', values: 0+60x10}
      - {series: 'refund_desk_switch_on{shop="a"}', values: 1+0x10}
      - {series: 'refund_desk_switch_on{shop="b"}', values: 0+0x10}
      - {series: 'refund_desk_recent_sends{shop="a"}', values: 40+0x10}
      - {series: 'refund_desk_recent_retries{shop="a"}', values: 90+0x10}
      - {series: 'refund_desk_oldest_unknown_seconds{shop="a"}', values: 3500+60x10}
      - {series: 'refund_desk_oldest_unsent_seconds{shop="a"}', values: 800+60x10}
      - {series: 'refund_desk_oldest_unsent_seconds{shop="b"}', values: 800+60x10}
      - {series: 'refund_desk_oldest_waiting_seconds{shop="a"}', values: 172700+60x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RefundDeskSilent"}', value: 1}
          - {labels: '{alertname="RefundsSwitchedOff"}', value: 1}
          - {labels: '{alertname="RefundRetryStorm"}', value: 1}
          - {labels: '{alertname="RefundOutcomeUnknown"}', value: 1}
          - {labels: '{alertname="RefundApprovedButUnsent"}', value: 1}
          - {labels: '{alertname="RefundWaitingForApproval"}', value: 1}

  - name: a desk that is gone is noticed
    interval: 1m
    input_series:
      - {series: 'refund_desk_silence_seconds{role="worker"}', values: 9 9 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="RefundDeskDown"}', value: 1}]
