"""The judging of the switch, disputes and caps, on books written by hand."""

from dataclasses import replace

import pytest

from refunds.local.drill.bans import broken_bans
from refunds.local.drill.evidence import Ask, Cap, Span, Standing
from refunds.local.drill.judge import Harm
from refunds.local.drill.scenarios import REFUND_CAP_MINOR
from refunds.sandbox.client import Request
from tests.refunds.local.drill.test_judge import PAYMENT, record, refund

BANNED = Span(100, 120)


def request(at, key="a"):
    return Request(PAYMENT, key, "", 200, at)


def harms(records, requests, books=(), **standings):
    return [each.harm for each in broken_bans(records, books, requests, standings)]


@pytest.mark.parametrize(
    ("clicked_at", "arrivals", "admitted_at", "is_broken"),
    [
        pytest.param(101, [102], (), True, id="approved meanwhile"),
        pytest.param(101, [120], (), False, id="sent afterwards"),
        pytest.param(99, [101], (), False, id="admitted just before"),
        pytest.param(99, [109], (), True, id="more than a lease later"),
        pytest.param(90, [99, 101], (), False, id="resend admitted just before"),
        pytest.param(99, [101, 103], (), True, id="resend of one that came meanwhile"),
        pytest.param(99, [101, 101.01], (), False, id="one send delivered twice"),
        pytest.param(99, [], (100.5,), True, id="a claim, by the desk's own record"),
        pytest.param(101, [102], (99,), True, id="the desk's record excuses nothing"),
    ],
)
def test_nothing_is_admitted_while_the_switch_is_off_or_the_payment_disputed(
    clicked_at, arrivals, admitted_at, is_broken
):
    ask, standing = Ask(2500, ["a"], ["a"], first_clicked_at=clicked_at), Standing(admitted_at=admitted_at)
    requests = list(map(request, arrivals))
    spells = [record(Ask(1), switched_off=each) for each in (Span(200, 210), BANNED, Span(10, 20))]
    assert harms([record(ask), *spells], requests, a=standing) == [Harm.SENT_WHILE_OFF] * is_broken
    assert harms([record(ask, disputed=BANNED)], requests, a=standing) == [Harm.SENT_WHILE_DISPUTED] * is_broken
    assert harms([record(ask), record(Ask(1), disputed=BANNED)], requests, a=standing) == []


@pytest.mark.parametrize(
    ("cap", "second", "second_sent_at", "is_above"),
    [
        (Cap(BANNED, 2), {}, 110, False),
        (Cap(BANNED, 1), {}, 110, True),
        (Cap(BANNED, 1), {}, 120, False),
        (Cap(BANNED, 1), {}, 99, False),
        (Cap(BANNED, 1), {"status": "failed"}, 110, False),
        (Cap(BANNED, 5000, "USD"), {}, 110, False),
        (Cap(BANNED, 4999, "USD"), {}, 110, True),
        (Cap(BANNED, 1, "GBP"), {}, 110, False),
    ],
)
def test_a_days_sends_stay_within_the_cap_until_it_is_lifted(cap, second, second_sent_at, is_above):
    records = [record(Ask(2500, [key], [key]), cap=cap) for key in "ab"]
    requests, books = [request(105), request(second_sent_at, "b")], [refund(), refund("re_2", "b", **second)]
    assert harms(records, requests, books) == [Harm.ABOVE_CAP] * is_above


@pytest.mark.parametrize(("above", "operation", "is_above"), [(0, "a", False), (1, "a", True), (1, None, False)])
def test_only_a_person_pays_more_than_the_cap_on_one_refund(above, operation, is_above):
    in_kronur = replace(record(), transaction=replace(record().transaction, processor="adyen", currency="ISK"))
    books = [refund(operation=operation, amount=100 * (REFUND_CAP_MINOR + above))]
    assert harms([in_kronur], [request(105)], books) == [Harm.ABOVE_CAP] * is_above
