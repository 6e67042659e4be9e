"""Refunds above the cap. Whoever the page tells to pay does so in the sandbox's dashboard, and records it."""

import time
from contextlib import suppress
from functools import partial

from ledger.core.money import plain_amount
from ledger.core.states import State
from ledger.models import Operation
from refunds.local.drill.acts import steps
from refunds.local.drill.acts.steps import Draft
from refunds.local.drill.callers import Refused, SignedIn
from refunds.local.drill.calling import at_once, patiently
from refunds.local.drill.evidence import Record
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import Transaction

_TOLD_TO_PAY = "Make this refund, once"


def claim_twice(shop: OpenShop, record: Record) -> None:
    if draft := _hand_off(shop, record):
        record.was_staged = at_once(
            *(partial(_claim_and_pay, shop, record.transaction, draft, by) for by in shop.staff)
        )


def withdraw_at_claim(shop: OpenShop, record: Record) -> None:
    def withdraw(draft: Draft) -> None:
        steps.pause(record.transaction)
        steps.withdraw(shop, draft)

    if draft := _hand_off(shop, record):
        claim = partial(_claim_and_pay, shop, record.transaction, draft, shop.staff[0])
        record.was_staged = at_once(claim, partial(withdraw, draft))


def _hand_off(shop: OpenShop, record: Record) -> Draft | None:
    draft = steps.begin(shop, record)
    steps.approve(shop, draft)
    operation = Operation.objects.filter(proposal=draft.proposal)
    return draft if steps.wait_until(operation.exists) and patiently(operation.get).is_hand_off else None


def _claim_and_pay(shop: OpenShop, deal: Transaction, draft: Draft, by: SignedIn) -> None:
    operation_id = draft.proposal.operation_id
    page, unclaimed = (
        f"/hand-offs/{operation_id}/",
        Operation.objects.filter(proposal=draft.proposal, state=State.RESERVED),
    )

    def is_taken() -> bool:
        """A claim is refused while the switch is off, or the processor cannot be asked."""
        by.submit(page, {"action": "claim"})
        return not unclaimed.exists()

    steps.wait_until(is_taken)
    if _TOLD_TO_PAY not in by.read(page):
        return
    if deal.profile.keeps_orders:
        refund_id = shop.sandbox.refund_in_admin(deal.payment, deal.amount_minor, {1: deal.units})
    else:
        refund_id = shop.sandbox.refund_elsewhere(deal.payment, deal.on_wire(deal.amount_minor)).id
    draft.ask.paid_by_hand[refund_id] = str(operation_id)
    paid = {"reference": refund_id, "amount": plain_amount(deal.amount_minor, deal.currency), "currency": deal.currency}

    def is_recorded() -> bool:
        with suppress(Refused):  # The processor may not show it yet.
            return bool(by.submit(page, {"action": "confirm", **paid}))
        time.sleep(1)
        return False

    steps.wait_until(is_recorded)
