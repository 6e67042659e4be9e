# Every web server reports the same figures, so each rule takes the max or min over them.
groups:
  - name: refund-desk
    rules:
      - alert: RefundDeskDown
        expr: absent(refund_desk_silence_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No web server is answering, or none can reach the database. Run `refund-desk doctor`.
      - alert: RefundDeskSilent
        expr: min by (role) (refund_desk_silence_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} is at work. Run `refund-desk doctor`.
      - alert: RefundsSwitchedOff
        expr: min by (shop) (refund_desk_switch_on) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Refunds are off for {{ $labels.shop }}. `refund-desk switch status` says why.
      - alert: RefundRetryStorm
        expr: >
          max by (shop) (refund_desk_recent_retries) > 20
          and max by (shop) (refund_desk_recent_retries) > max by (shop) (refund_desk_recent_sends) / 4
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Many refunds of {{ $labels.shop }} need another attempt. Check the processor’s status and key.
      - alert: RefundOutcomeUnknown
        expr: max by (shop) (refund_desk_oldest_unknown_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: A refund of {{ $labels.shop }} has been unconfirmed for an hour. A supervisor should look.
      # A recall's refunds can wait their turn for hours, so this keeps quiet while a backlog is being paid.
      - alert: RefundApprovedButUnsent
        expr: >
          max by (shop) (refund_desk_oldest_unsent_seconds) > 900
          and min by (shop) (refund_desk_switch_on) == 1
          unless max by (shop) (refund_desk_recent_sends) > 100
        labels: {severity: warning}
        annotations:
          summary: A refund of {{ $labels.shop }} is unsent 15 minutes after its approval. Its page says why.
      - alert: RefundWaitingForApproval
        expr: max by (shop) (refund_desk_oldest_waiting_seconds) > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: A proposal of {{ $labels.shop }} has waited two days for a decision.
