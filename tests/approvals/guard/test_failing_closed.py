"""What the guard cannot read or verify, it does not send, and a person sees why."""

import json

import pytest
from django.db import IntegrityError, transaction

from approvals import execution
from approvals.decisions import approving
from approvals.guard import preflight
from approvals.manual import exception_desk
from ledger.accounts import caps
from ledger.books import entries
from ledger.db import history
from ledger.models import EntryKind, PaymentCheck, Source
from ledger.processors import http
from ledger.processors.contract import NO_CURRENCY, PaymentReport
from ledger.settlement import lookups, payment_checks
from refunds.sandbox.client import ANY_PAYMENT
from tests.support.console import text_of
from tests.support.money_scenes import card, kinds, refused, tamper
from tests.support.world import SET_UP

FORBIDDEN = (403, {"type": "invalid_request_error", "message": "The key lacks a permission."})
NO_SUCH_PAYMENT = {"type": "invalid_request_error", "code": "resource_missing"}


@pytest.fixture
def stripe_says(monkeypatch):
    """Errors to answer with, by a part of the address. `asked` lists every request."""
    request = http.request

    class Errors(dict):
        asked = []

    errors = Errors()

    def answer(method, url, **options):
        errors.asked.append(url)
        for part, (status, error) in errors.items():
            if part in url:
                return http.Response(status, {}, json.dumps({"error": error}).encode())
        return request(method, url, **options)

    monkeypatch.setattr(http, "request", answer)
    return errors


def order_at_stripe(world, shop_says=2500):
    return world.order(shop_says, number="1", payments=[card("pi_1", shop_says)])


def broken(*args, **kwargs):
    raise ZeroDivisionError


def test_a_payment_that_the_key_may_not_read_is_held_naming_the_permission(world, later, stripe_says, client_for):
    world.sandbox.add_payment("pi_1", 500000, "jpy")
    stripe_says["/payment_intents/"] = FORBIDDEN
    order = order_at_stripe(world)
    proposal = world.refunded(order)
    assert (world.sent(order), proposal.status) == ([], "approved")
    assert "may not read payment intents" in proposal.explanation
    with refused("not_permitted"):
        exception_desk.check_now(member=world.staff, order_id=order.id)
    later(hours=2)
    [exception] = world.exceptions("cannot_send")
    assert "may not read payment intents" in text_of(client_for(world.supervisor).get(f"/exceptions/{exception.id}/"))

    stripe_says.clear()
    later(hours=1)
    assert (world.sent(order), kinds(world)) == ([], [])
    assert "another currency" in world.reload(proposal).explanation


@pytest.mark.parametrize(
    ("trait", "name"), [("cannot_read_balance", "balance transactions"), ("cannot_read_disputes", "disputes")]
)
def test_each_other_permission_that_the_read_needs_is_named_too(world, trait, name):
    proposal = world.approved(world.order())
    # Disputes are listed only for a payment that has had one.
    world.sandbox.close_dispute(world.sandbox.open_dispute(proposal.payment.reference, 100), won=True)
    world.sandbox.set_traits(ANY_PAYMENT, trait)
    world.execute(proposal)
    assert (world.sandbox.requests(), name in world.reload(proposal).explanation) == ([], True)


def test_a_held_refund_goes_once_the_permission_is_granted(world, later, stripe_says):
    stripe_says["/payment_intents/"] = FORBIDDEN
    order = order_at_stripe(world)
    world.refunded(order)
    stripe_says.clear()
    later(minutes=1)
    assert world.paid(order) == [2500]


@pytest.mark.parametrize("stored", [PaymentCheck.UNAVAILABLE, PaymentCheck.MATCHES])
@pytest.mark.parametrize("fault", [None, "rate_limited", "reset_before_commit"])
def test_a_payment_whose_amount_was_never_confirmed_is_asked_about_again(world, later, stored, fault):
    order = order_at_stripe(world)
    proposal = world.approved(order)
    if fault:
        world.arm(order, fault)
        world.execute(proposal)
    history.change(world.payment(order), actor=SET_UP, reason="As it was stored", processor_check=stored)
    world.sandbox.add_payment("pi_1", 2500, "usd", captured=0)
    later(minutes=2)
    assert (len(world.sent(order)), world.paid(order)) == (1 if fault else 0, [])
    assert world.payment(order).processor_captured_minor == 0


def test_a_payment_that_the_processor_lacks_is_refused_with_the_reason(world, later, stripe_says):
    order = order_at_stripe(world, 5000)
    proposal = world.approved(order, 1000)
    stripe_says.update({"/payment_intents/": (404, NO_SUCH_PAYMENT), "/refunds?": (400, NO_SUCH_PAYMENT)})
    world.execute(proposal)
    proposal = world.reload(proposal)
    assert (proposal.status, proposal.due_at, proposal.flags[0]) == ("awaiting_approval", None, "blocked")
    assert "no payment with this id" in proposal.explanation
    with refused("policy_refused") as caught:
        world.propose(order, 2000)
    assert (caught.value.details["rule"], world.sent(order)) == ("payment_missing", [])

    stripe_says.clear()
    exception_desk.check_now(member=world.staff, order_id=order.id)
    world.approve(proposal)
    later(minutes=2)
    assert world.paid(order) == [1000]


def test_only_test_money_may_have_no_currency(world, monkeypatch):
    order = order_at_stripe(world)
    tamper("UPDATE ledger_account SET mode = 'live'")
    monkeypatch.setattr(lookups, "fetch_payment", lambda payment: PaymentReport(("pi_1",), NO_CURRENCY))
    assert payment_checks.check(world.payment(order)) == PaymentCheck.OTHER_CURRENCY


def test_the_processors_captured_amount_lowers_the_ceiling_until_it_captures_more(world, later):
    order = order_at_stripe(world, 2000)
    proposal = world.approved(order)
    world.sandbox.add_payment("pi_1", 500, "usd")
    world.execute(proposal)
    assert (world.sent(order), world.payment(order).refundable_minor) == ([], 500)
    assert "captured only $5.00 of the $20.00" in world.reload(proposal).explanation

    order_at_stripe(world, 3000)
    assert world.payment(order).refundable_minor == 500
    with pytest.raises(IntegrityError, match="reserves_only_what_is_left"), transaction.atomic():
        entries.post(
            order, world.payment(order), EntryKind.RESERVE, {"reserved_minor": 501}, actor=SET_UP, source=Source.DESK
        )

    world.sandbox.add_payment("pi_1", 9000, "usd")
    world.refunded(order)
    assert (world.paid(order), world.payment(order).ceiling_minor) == ([3000], 3000)


def test_razorpay_lowers_the_ceiling_too(razorpay):
    order = razorpay.order(2000, "INR")
    razorpay.sandbox.add_payment(razorpay.payment(order).reference, 500, "inr")
    with refused("exceeds_refundable"):
        razorpay.propose(order)
    assert razorpay.payment(order).refundable_minor == 500


@pytest.mark.parametrize(("amount", "currency"), [(500000, "jpy"), (500, "usd")])
def test_a_processor_that_cannot_be_read_is_told_enough_to_refuse(adyen, amount, currency):
    order = adyen.order(2500)
    adyen.sandbox.add_payment(adyen.payment(order).reference, amount, currency, enforce_balance=True)
    proposal = adyen.refunded(order)
    adyen.deliver(*adyen.events(order))
    assert (adyen.paid(order), adyen.operation(proposal).state, kinds(adyen)) == ([], "failed", ["still_owed"])


@pytest.mark.parametrize(
    ("fault", "place", "kind"),
    [
        (None, (lookups, "read_payment"), "cannot_send"),
        (None, (preflight, "why_not_now"), "cannot_send"),
        (None, (execution, "lock_snapshot"), "cannot_send"),
        ("rate_limited", (execution, "lock_snapshot"), "cannot_send"),
        ("reset_before_commit", (lookups, "look_up"), "unknown_outcome"),
        ("reset_before_commit", (execution, "lock_snapshot"), "unknown_outcome"),
        ("pending", (lookups, "look_up"), "still_pending"),
    ],
)
def test_an_unexpected_error_still_reaches_a_supervisor_on_time(
    world, later, time_machine, monkeypatch, fault, place, kind
):
    order = world.order()
    proposal = world.approved(order)
    if fault:
        world.arm(order, fault)
        world.execute(proposal)
    monkeypatch.setattr(*place, broken)
    for minutes, expected in [(30, []), (3 * 24 * 60 if fault == "pending" else 31, [kind])]:
        time_machine.shift(minutes * 60)
        with pytest.raises(ZeroDivisionError):
            world.run_due_work()
        assert kinds(world) == expected
    assert len(world.sent(order)) == (1 if fault else 0)


def test_an_attempt_whose_end_cannot_be_recorded_reaches_a_supervisor(world, later, monkeypatch):
    proposal = world.approved(world.order())
    monkeypatch.setattr(execution, "record_reply", broken)
    monkeypatch.setattr(execution, "end_lapsed_lease", broken)
    for action in (lambda: world.execute(proposal), lambda: later(minutes=62)):
        with pytest.raises(ZeroDivisionError):
            action()
    assert kinds(world) == ["unknown_outcome"]


def test_the_processor_is_not_asked_about_a_refund_that_waits_for_its_cap(world, stripe_says):
    proposal = world.approved(world.order())
    caps.set_caps(world.stripe, count_per_day=0, per_refund_minor={}, per_day_minor={}, actor=SET_UP)
    stripe_says.asked.clear()
    world.execute(proposal)
    assert stripe_says.asked == []
    assert "its turn" not in (world.reload(proposal).explanation or "its turn")


@pytest.mark.parametrize(
    "obstacle",
    [
        lambda world: world.set_policy(refused_order_states=["delivered"]),
        lambda world: tamper("UPDATE approvals_proposal SET amount_minor = 9000"),
    ],
)
def test_a_refund_that_cannot_go_is_never_sent_and_is_read_for_only_once(world, stripe_says, obstacle):
    proposal = world.approved(world.order())
    obstacle(world)
    world.execute(proposal)
    stripe_says.asked.clear()
    world.execute(proposal)
    assert (stripe_says.asked, world.sandbox.requests()) == ([], [])
    assert "its turn" not in (world.reload(proposal).explanation or "its turn")


def test_nobody_approves_without_saying_which_balance_they_saw(world):
    proposal = world.propose(world.order())
    shown = {"proposal_id": proposal.id, "member": world.staff, "shown_digest": world.digest(proposal)}
    with pytest.raises(TypeError, match="seen_entry_id"):
        approving.approve(**shown)
    with pytest.raises(TypeError):
        approving.approve(**shown, seen_entry_id=None)
    with refused("balance_changed"):
        approving.approve(**shown, seen_entry_id=2**62)
    assert not proposal.approvals.exists()
