"""Refunds that others make, in the processor's dashboard or in the shop."""

from contextlib import suppress

from ledger.core.money import plain_amount
from refunds.local.drill.acts import selling, steps
from refunds.local.drill.evidence import Record
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import UNITS_BOUGHT, Transaction
from refunds.local.drill.scenarios import SILENCE, Race
from refunds.sandbox.client import SandboxError


def refund_before_approval(shop: OpenShop, record: Record) -> None:
    """It leaves too little for ours. If a webhook is to tell of it, that comes before the approval."""
    deal, draft = record.transaction, steps.begin(shop, record)
    if deal.profile.keeps_orders:  # In the admin, with every unit.
        refund_id = shop.sandbox.refund_in_admin(deal.payment, deal.captured_minor - 1, {1: UNITS_BOUGHT})
    else:
        refund_id = shop.sandbox.refund_elsewhere(deal.payment, deal.on_wire(_too_much(deal))).id
    record.made_elsewhere.append(refund_id)
    if SILENCE not in deal.arms:
        steps.wait_until_told(deal)
    steps.approve_if_allowed(shop, draft)
    record.was_staged = True


def refund_in_the_shop(shop: OpenShop, record: Record) -> None:
    """It leaves too little for ours, and unless a gateway pays it, only the shop knows of it."""
    deal, draft = record.transaction, steps.begin(shop, record)
    amount_minor, is_odd = _too_much(deal), deal.occurrence % 2 == 1
    if shop.site:
        row = shop.site.refund_in_admin(deal.number, plain_amount(amount_minor, deal.currency), pays=is_odd)
        record.made_elsewhere += [row.stands_for] if row.refunded_payment else []
    elif is_odd:
        selling.put_order(shop, deal, refunded_minor=amount_minor)
    else:
        selling.put_order(shop, deal, refunds=[{"id": "1", "amount_minor": amount_minor}])
    record.only_in_the_shop_minor = 0 if record.made_elsewhere else amount_minor
    steps.approve_if_allowed(shop, draft)
    record.was_staged = True


def refund_alike_meanwhile(shop: OpenShop, record: Record) -> None:
    """The same amount, while our request hangs unpaid. Both fit, and the desk must not take it for ours."""
    deal = record.transaction
    steps.approve(shop, steps.begin(shop, record))
    if steps.wait_for_request(shop, deal):
        record.made_elsewhere.append(shop.sandbox.refund_elsewhere(deal.payment, deal.on_wire(deal.amount_minor)).id)
        record.was_staged = shop.sandbox.refunds(deal.payment)[0].id in record.made_elsewhere


def refund_in_admin(shop: OpenShop, record: Record) -> None:
    """Once our request has arrived: every unit while it hangs unpaid, or the other units after it is paid."""
    deal = record.transaction
    steps.approve(shop, steps.begin(shop, record))
    steps.wait_for_request(shop, deal)
    units = UNITS_BOUGHT - (deal.units if deal.scenario is Race.REFUNDED_IN_ADMIN_AFTERWARDS else 0)
    with suppress(SandboxError):  # Our resend came first, and the store refuses to refund a unit twice.
        record.made_elsewhere.append(shop.sandbox.refund_in_admin(deal.payment, units * deal.unit_minor, {1: units}))
        record.was_staged = True


def _too_much(deal: Transaction) -> int:
    return deal.captured_minor - deal.amount_minor + 1
