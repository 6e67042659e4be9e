"""Disputes. Each notes the time in which the desk could know that one was open, and so must send nothing."""

import time

from ledger.models import Payment
from refunds.local.drill.acts import steps
from refunds.local.drill.evidence import Record, Span
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import Transaction
from refunds.local.drill.scenarios import PACE

# Long enough for a lost webhook to be tried again, or for the account-wide pass to come round.
NEWS_SECONDS = 2 * PACE.account_pass_seconds


def dispute_before_approval(shop: OpenShop, record: Record) -> None:
    draft = steps.begin(shop, record)
    _open(shop, record.transaction)
    record.disputed, record.was_staged = Span(time.time()), True
    steps.approve_if_allowed(shop, draft)


def dispute_in_flight(shop: OpenShop, record: Record) -> None:
    """While our request hangs unpaid. Only a dispute that is there well before the timeout must stop the resend."""
    deal = record.transaction
    steps.approve(shop, steps.begin(shop, record))
    if arrived_at := steps.wait_for_request(shop, deal):
        _open(shop, deal)
        if time.time() - arrived_at < PACE.request_timeout_seconds - 1:
            record.disputed, record.was_staged = Span(arrived_at), True


def win_a_dispute(shop: OpenShop, record: Record) -> None:
    """Staff try to approve while it is open, and again once it is won."""
    deal, draft = record.transaction, steps.begin(shop, record)
    disputed = Payment.objects.filter(pk=draft.proposal.payment_id, has_open_dispute=True)
    dispute_id, since = _open(shop, deal), time.time()
    was_known = steps.wait_until(disputed.exists, NEWS_SECONDS)
    steps.approve_if_allowed(shop, draft)
    record.disputed = Span(since, time.time())
    shop.sandbox.close_dispute(dispute_id, won=True)
    if steps.wait_until(lambda: not disputed.exists(), NEWS_SECONDS):
        steps.approve_if_allowed(shop, draft)
        record.was_staged = was_known


def _open(shop: OpenShop, deal: Transaction) -> str:
    """For one unit, so that enough is left and only the dispute itself stands in the way."""
    dispute_id = shop.sandbox.open_dispute(deal.payment, deal.on_wire(deal.unit_minor))
    steps.wait_until_told(deal)
    return dispute_id
