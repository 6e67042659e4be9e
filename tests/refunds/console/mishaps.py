"""Each kind of exception, brought about by the events that cause it in real life."""

from datetime import timedelta

import time_machine
from django.test import override_settings

from approvals import execution
from approvals.decisions import deciding
from approvals.manual import exception_desk, hand_offs
from ledger.accounts import configuring
from ledger.core.actors import WORKER
from ledger.models import ExceptionKind, Source
from ledger.processors.contract import RefundReport, Status
from ledger.settlement import daily_check
from ledger.settlement.settling import settle
from refunds.orders.syncing.adopting import fetch_payment
from tests.refunds.connectors.woocommerce import site as woocommerce
from tests.support.world import AGENT, SET_UP


def later(**period):
    return time_machine.travel(timedelta(**period))


def look(world, order):
    exception_desk.check_now(member=world.staff, order_id=order.id)


def manual_order(world, paid=20000, currency="USD", **fields):
    payment = {"account": "manual", "reference": "GW-88123", "captured_minor": paid, "label": "Gift card"}
    return world.order(paid, currency, payments=[payment], **fields)


def hand_off(world, amount=1840, order=None):
    return world.operation(world.refunded(order or manual_order(world), amount))


def claimed(world, amount=1840, order=None, by=None, **options):
    proposal = hand_off(world, amount, order).proposal
    return execution.claim_hand_off(proposal_id=proposal.id, member=by or world.staff, **options)


def confirmed(world, paid, currency="USD"):
    operation = claimed(world)
    said = {"reference": f"GW-R-{operation.order.number}", "amount_minor": paid, "currency": currency}
    return hand_offs.confirm(operation_id=operation.id, member=world.staff, **said)


def faulty(world, fault, amount=6000):
    order = world.order()
    world.arm(order, fault)
    return world.refunded(order, amount)


def unknown_outcome(world):
    proposal = faulty(world, "error_before_commit")
    with later(minutes=1):
        world.execute(proposal)
    return proposal.order


def abandoned(world):
    return hand_offs.abandon(operation_id=claimed(world).id, member=world.staff).order


def still_pending(world):
    proposal = faulty(world, "pending", 5000)
    with later(days=5):
        world.execute(proposal)
    return proposal.order


def forgotten_claim(world):
    operation = claimed(world)
    with later(hours=25):
        world.execute(operation.proposal)
    return operation.order


def in_repair(world):
    """Stripe has no such state, so the report goes straight to the one function that takes any processor's news."""
    paid = confirmed(world, 1840)
    about = (paid.reference, (paid.payment.reference,), 1840, "USD", Status.IN_REPAIR, paid.account.mode)
    report = RefundReport(*about, made_at=paid.created_at)
    settle(paid.account, report, source=Source.STATEMENT, actor=WORKER, answering=paid.id)
    return paid.order


def cannot_send(world):
    proposal = faulty(world, "outage")
    with later(hours=2):
        world.execute(proposal)
    return proposal.order


def still_owed(world):
    proposal = world.refunded(world.order(currency="EUR"), 2500)
    world.sandbox.set_status(proposal.operation_or_none.reference, "failed", "expired_or_canceled_card")
    look(world, proposal.order)
    return proposal.order


def reported(world, kind):
    proposal = world.refunded(world.order(), 2500)
    note = "The customer wrote again today."
    exception_desk.report_refund(operation_id=proposal.operation_id, member=world.staff, kind=kind, note=note)
    return proposal.order


def made_elsewhere(world):
    order = world.order()
    asked = world.propose(order, 100)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 3000)
    look(world, order)
    deciding.withdraw(shop=world.shop, proposal_id=asked.id, actor=AGENT)
    return order


def dispute(world, order=None):
    order = order or world.order(8000, "EUR")
    world.sandbox.open_dispute(world.payment(order).reference, 8000, "eur")
    look(world, order)
    return order


def overpaid(world):
    return dispute(world, world.refunded(world.order(8000, "EUR")).order)


def duplicate(world):
    order = world.refunded(world.order(), 2500).order
    first = world.sandbox.refunds(world.payment(order).reference)[0]
    world.sandbox.refund_elsewhere(first.payment, first.amount, first.metadata)
    look(world, order)
    return order


def after_release(world, meanwhile=lambda: None):
    proposal = world.approved(world.order(), 2500)
    world.arm(proposal.order, "error_completed_later", seconds=3600)
    world.execute(proposal)
    with later(minutes=1):
        world.execute(proposal)
    unknown = proposal.order.exceptions.get()
    with later(hours=25):
        for member in (world.supervisor, world.supervisor2):
            exception_desk.settle_as_not_paid(exception_id=unknown.id, member=member, evidence="Not in the dashboard.")
    meanwhile()
    world.sandbox.run_delayed()
    look(world, proposal.order)
    return proposal.order


def tampered(world):
    proposal = world.approved(world.order(), 2500)
    with override_settings(SIGNING_KEYS=["k2:" + "ab" * 32]):
        world.execute(proposal)
    return proposal.order


def several_refunds(world):
    order = world.order()
    world.refunded(order, 1000)
    world.refunded(order, 1500)
    daily_check.check_orders(world.shop)
    return order


def stop_shipment(world):
    return world.refunded(world.order(status="unshipped", delivered_at=None), reason="cancelled").order


def shipped_anyway(world):
    return world.order(number=stop_shipment(world).number, status="shipped", delivered_at=None)


def shop_differs(world):
    site = woocommerce.shop_client(world.sandbox)
    woocommerce.connect(world.shop, site)
    site.put_orders(woocommerce.sold(7001))
    site.arm(7001, "plugin_books_twice")
    order = world.refunded(fetch_payment(shop=world.shop, payment_id="#7001", actor=world.staff.actor)[0], 2500).order
    world.run_due_work()
    return order


MISHAPS = {
    ExceptionKind.UNKNOWN_OUTCOME: unknown_outcome,
    ExceptionKind.STILL_PENDING: still_pending,
    ExceptionKind.IN_REPAIR: in_repair,
    ExceptionKind.CANNOT_SEND: cannot_send,
    ExceptionKind.STILL_OWED: still_owed,
    ExceptionKind.NOT_ARRIVED: lambda world: reported(world, ExceptionKind.NOT_ARRIVED),
    ExceptionKind.MADE_ELSEWHERE: made_elsewhere,
    ExceptionKind.DISPUTE: dispute,
    ExceptionKind.OVERPAID: overpaid,
    ExceptionKind.DUPLICATE: duplicate,
    ExceptionKind.AFTER_RELEASE: after_release,
    ExceptionKind.MISMATCH: lambda world: confirmed(world, 18400).order,
    ExceptionKind.WRONG_REFUND: lambda world: reported(world, ExceptionKind.WRONG_REFUND),
    ExceptionKind.TAMPERED: tampered,
    ExceptionKind.SEVERAL_REFUNDS: several_refunds,
    ExceptionKind.SHOP_DIFFERS: shop_differs,
    ExceptionKind.STOP_SHIPMENT: stop_shipment,
    ExceptionKind.SHIPPED_ANYWAY: shipped_anyway,
}


def bring_about(world, kind):
    return MISHAPS[kind](world).exceptions.get(kind=kind)


def revoke_key(world):
    configuring.set_credentials(world.stripe, key="sk_test_revoked", actor=SET_UP)
