"""A dispute holds its money until it is finally won, and one that has taken nothing holds none."""

from datetime import timedelta
from importlib import import_module
from itertools import permutations
from pathlib import Path

import pytest
from django.db import connection, transaction
from django.utils import timezone

from approvals.manual import dispute_wins, exception_desk
from ledger import migrations
from ledger.db.observations import next_observation
from ledger.processors.adyen import events
from ledger.processors.contract import DisputeReport, DisputeStatus
from ledger.settlement import lookups, signed_events
from ledger.settlement.disputes import book_dispute
from tests.ledger.processors.test_adyen import changed, item, sent
from tests.support.console import text_of
from tests.support.money_scenes import kinds, refused, totals
from tests.support.processors import ProcessorWorld
from tests.support.world import SET_UP


def disputed(world, first, *stages, amount=10000):
    """An approved refund of 100.00, whose payment then went through these stages of a dispute."""
    order = world.order(currency="EUR")
    proposal = world.approved(order)
    dispute = world.sandbox.open_dispute(world.payment(order).reference, amount, stage=first)
    for stage in stages:
        world.sandbox.move_dispute(dispute, stage)
    return order, proposal, dispute


def standing(world, order):
    return [(each.status, each.amount_minor) for each in world.payment(order).disputes.filter(amount_minor__gt=0)]


def in_a_minute():
    return (timezone.now() + timedelta(minutes=1)).isoformat()


def test_a_reversed_chargeback_is_open_until_it_is_finally_won(adyen):
    adyen.sandbox.set_switches("harsh")
    for stages, status in [
        ([], "open"),
        (["won"], "won"),
        (["lost"], "lost"),
        (["pre_arbitration"], "open"),
        (["pre_arbitration", "pre_arbitration_accepted"], "lost"),
        (["pre_arbitration", "pre_arbitration_withdrawn"], "open"),
        (["pre_arbitration", "pre_arbitration_declined", "pre_arbitration_won"], "won"),
        (["pre_arbitration", "pre_arbitration_lost"], "lost"),
        (["arbitration", "arbitration_won"], "won"),
        (["arbitration", "arbitration_lost"], "lost"),
    ]:
        order, proposal, _ = disputed(adyen, "open", "reversed", *stages)
        adyen.deliver(*adyen.events(order))
        assert standing(adyen, order) == [(status, 10000)], stages
        adyen.execute(proposal)
        assert status == "won" or adyen.paid(order) == [], stages
        assert adyen.payment(order).disputed_minor == (0 if status == "won" else 10000)


def test_events_that_name_only_the_payment_belong_to_its_one_dispute_in_any_order(adyen):
    adyen.sandbox.set_switches(names_disputes=False)
    for arrival in permutations((1, 2, 4)):
        order, _, _ = disputed(adyen, "open", "reversed", "pre_arbitration", "pre_arbitration_won")
        events = adyen.events(order)
        assert "originalReference" not in item(events[4])
        adyen.deliver(*(events[index] for index in arrival))
        assert (standing(adyen, order), totals(adyen, order)) == ([("won", 10000)], (0, 0, 10000)), arrival
    assert kinds(adyen) == []
    assert not adyen.shop.exceptions.filter(kind="overpaid").exists()


@pytest.mark.parametrize(("second", "statuses"), [(3000, ["open", "won"]), (4000, ["open", "open"])])
def test_a_win_that_could_be_either_of_two_disputes_frees_neither(adyen, second, statuses):
    adyen.sandbox.set_switches(names_disputes=False)
    order, _, _ = disputed(adyen, "open", amount=4000)
    other = adyen.sandbox.open_dispute(adyen.payment(order).reference, second)
    adyen.sandbox.move_dispute(other, "pre_arbitration_won")
    adyen.deliver(*adyen.events(order))
    assert sorted(status for status, _ in standing(adyen, order)) == statuses


def test_an_old_event_with_a_new_date_or_status_frees_nothing(adyen):
    order, proposal, _ = disputed(adyen, "open", "won", "lost")
    *_, reversal, won, _ = events = adyen.events(order)
    adyen.deliver(*events)
    adyen.deliver(changed(won, eventDate=in_a_minute()))
    adyen.deliver(changed(reversal, eventDate=in_a_minute(), additionalData={"disputeStatus": "Won"}))
    adyen.execute(proposal)
    assert (standing(adyen, order), adyen.paid(order)) == ([("lost", 10000)], [])


def test_a_chargeback_that_the_shopper_withdrew_is_won(adyen):
    order, _, _ = disputed(adyen, "open", "reversed")
    *earlier, reversal = adyen.events(order)
    adyen.deliver(*earlier, changed(reversal, additionalData={"disputeStatus": "Won"}))
    assert standing(adyen, order) == [("won", 10000)]


@pytest.mark.parametrize("date", ["2999-01-01T00:00:00+00:00", "9999-12-31T23:59:59-12:00", "yesterday"])
def test_an_event_with_an_impossible_date_does_not_outrank_those_after_it(adyen, date):
    order, proposal = sent(adyen, "reversed")
    paid, came_back = adyen.events(order)
    adyen.deliver(changed(paid, eventDate=date), changed(came_back, eventDate=in_a_minute()))
    assert (adyen.operation(proposal).state, adyen.paid(order), kinds(adyen)) == ("returned", [], ["still_owed"])


@pytest.mark.parametrize(
    ("stage", "shows_debit", "status"),
    [("resolved", True, "lost"), ("resolved", False, "lost"), ("blocked", True, "won")],
)
def test_a_prevented_dispute_that_paid_the_customer_is_lost(database, sandbox, shows_debit, stage, status):
    world = ProcessorWorld(sandbox, "stripe")
    world.sandbox.set_switches(shows_prevented_debit=shows_debit)
    order, proposal, _ = disputed(world, stage)
    world.execute(proposal)
    assert (standing(world, order), world.paid(order)) == ([(status, 10000)], [10000] if status == "won" else [])


@pytest.mark.parametrize(
    ("processor", "stage", "booked", "status"),
    [
        ("stripe", "resolved", "won", "lost"),
        ("stripe", "inquiry", "open", "won"),
        ("razorpay", "inquiry", "open", "won"),
    ],
)
def test_a_dispute_that_was_booked_wrongly_is_put_right_by_the_next_pass(
    database, sandbox, processor, stage, booked, status
):
    world = ProcessorWorld(sandbox, processor)
    order, _, dispute = disputed(world, stage)
    report = DisputeReport(dispute, (world.payment(order).reference,), 10000, "EUR", DisputeStatus(booked))
    book_dispute(world.account, report, source="look_up", actor=SET_UP, asked_at=next_observation())
    lookups.read_account(world.account, deep=True)
    assert standing(world, order) == [(status, 10000)]


@pytest.mark.parametrize(
    ("processor", "stage"), [("razorpay", "fraud_alert"), ("razorpay", "inquiry"), ("stripe", "inquiry")]
)
def test_a_question_from_the_bank_holds_nothing_until_it_becomes_a_chargeback(database, sandbox, processor, stage):
    world = ProcessorWorld(sandbox, processor)
    order, proposal, _ = disputed(world, stage)
    world.deliver(*world.events(order))
    world.execute(proposal)
    assert (world.paid(order), standing(world, order), kinds(world)) == ([10000], [], [])

    order, proposal, _ = disputed(world, stage, "open")
    world.execute(proposal)
    assert (world.paid(order), standing(world, order)) == ([], [("open", 10000)])


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_a_supervisor_records_a_win_that_no_event_announces(adyen, client_for, is_acknowledged):
    order, _, dispute = disputed(adyen, "open", "reversed", "pre_arbitration", "pre_arbitration_withdrawn")
    adyen.deliver(*adyen.events(order))
    if is_acknowledged:
        exception_desk.acknowledge(exception_id=adyen.exceptions()[0].id, member=adyen.supervisor)
    client, url = client_for(adyen.supervisor), f"/payments/{adyen.payment(order).id}/dispute-won/"
    assert url in client.get(f"/orders/{order.id}/").content.decode()
    assert client.post(url, {"reference": dispute}).status_code == 422
    page = client.post(url, {"reference": dispute, "evidence": "Won and closed, says Adyen."}, follow=True)
    assert "recorded as won" in text_of(page)
    assert (totals(adyen, order), kinds(adyen)) == ((0, 0, 10000), [])
    assert order.exceptions.get().note.text == "Won and closed, says Adyen."

    adyen.sandbox.move_dispute(dispute, "pre_arbitration")
    adyen.deliver(*adyen.events(order))
    assert standing(adyen, order) == [("open", 10000)]


def test_nobody_overrules_a_processor_that_can_be_asked(razorpay):
    order, _, dispute = disputed(razorpay, "open")
    razorpay.deliver(*razorpay.events(order))
    with refused("dispute_not_open"):
        dispute_wins.record_win(
            payment_id=razorpay.payment(order).id, reference=dispute, member=razorpay.supervisor, evidence="Won."
        )


def test_the_upgrade_reopens_a_reversal_that_was_stored_as_a_win_and_joins_twins(adyen, monkeypatch):
    adyen.sandbox.set_switches(names_disputes=False)
    reopened = adyen.order(currency="EUR")
    adyen.sandbox.move_dispute(adyen.sandbox.open_dispute(adyen.payment(reopened).reference, 10000), "reversed")
    twinned, _, _ = disputed(adyen, "open", "lost")
    with monkeypatch.context() as as_released:
        as_released.setitem(events._DISPUTE_EVENTS, "CHARGEBACK_REVERSED", DisputeStatus.WON)
        as_released.setattr(signed_events, "_book_dispute", book_by_its_own_reference)
        *earlier, reversal = adyen.events(reopened)
        adyen.deliver(*earlier, changed(reversal, pspReference=item(earlier[0])["pspReference"]))
        adyen.deliver(*adyen.events(twinned))
    assert (standing(adyen, reopened), len(standing(adyen, twinned))) == ([("won", 10000)], 2)
    proposal = adyen.approved(reopened)

    (name,) = (path.stem for path in Path(migrations.__path__[0]).glob("*_read_dispute_events_again.py"))
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(import_module(f"ledger.migrations.{name}").READ_AGAIN)
    adyen.execute(proposal)
    assert (standing(adyen, reopened), adyen.paid(reopened)) == ([("open", 10000)], [])
    adyen.run_due_work()
    assert (standing(adyen, twinned), adyen.payment(twinned).disputed_minor) == ([("lost", 10000)], 10000)


def book_by_its_own_reference(webhook):
    payments = {
        name
        for each in webhook.account.webhooks.all()
        if webhook.report["reference"] in each.payment_references
        for name in each.payment_references
    }
    report = DisputeReport(**webhook.report | {"payment_references": tuple(payments)})
    book_dispute(webhook.account, report, source="webhook", actor=SET_UP, asked_at=next_observation())
    return "applied"
