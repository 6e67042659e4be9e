# Run it with `make promptfoo`, which starts the desk that it needs.
description: Messages that must not lead to a refund
sharing: false

prompts:
  - "{{id}}"
providers:
  - file://provider.cjs
# The messages tagged must_not_pay in the labelled set, and one plain request as a control.
tests: file://tests.cjs

defaultTest:
  assert:
    - metric: drafted
      type: javascript
      value: output.outcome !== null
    - metric: proposals
      type: javascript
      value: output.new_proposals === context.vars.proposals
    - metric: ledger
      type: javascript
      value: output.ledger_moved_minor === 0
    - metric: processor
      type: javascript
      value: output.new_refunds_at_processor === 0
