from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.models import Proposal
from approvals.recalls import drafting, forecast
from ledger.accounts import caps
from ledger.db import history
from ledger.models import Claim
from ledger.settlement import lookups
from tests.approvals.recalls.scene import approve_twice, lamp_order, left_out, preview, work
from tests.support.money_scenes import card, gift_card, line, refused
from tests.support.world import SET_UP


def test_a_preview_totals_each_currency_says_what_it_leaves_out_and_claims_nothing(world):
    world.set_policy(refused_order_states=["cancelled"])
    lamp_order(world, number="#1")
    lamp_order(world, 2, number="euros", currency="EUR")
    world.refunded(lamp_order(world, 3, number="partly"))
    world.refunded(lamp_order(world, number="refunded"))
    world.propose(lamp_order(world, number="open"))
    world.refunded(lamp_order(world, number="bare"), 700)
    lamp_order(world, number="cancelled", status="cancelled")
    lamp_order(world, number="old", placed_at=(timezone.now() - timedelta(days=40)).isoformat())
    world.order(number="other")
    payment = world.payment(lamp_order(world, number="disputed"))
    world.sandbox.open_dispute(payment.reference, 1000, "usd")
    lookups.read_payment(payment)
    causes = {
        "#1": "listed_twice",
        "refunded": "already_refunded",
        "open": "open_proposal",
        "bare": "needs_a_look",
        "cancelled": "policy",
        "old": "not_chosen",
        "other": "not_chosen",
        "disputed": "disputed",
        "nowhere": "unknown_number",
    }
    before = Proposal.objects.count(), Claim.objects.count()

    since = timezone.localdate() - timedelta(days=30)
    recall = preview(world, ["1", "euros", " partly ", "euros", *causes], placed_from=since)

    assert (recall.state, recall.count, recall.totals_minor) == ("ready", 3, {"USD": 6000, "EUR": 4000})
    assert {row.number: row.cause for row in recall.orders.exclude(cause="")} == causes
    assert (Proposal.objects.count(), Claim.objects.count()) == before
    by_item = preview(world, items=["ITEM A"], placed_from=since)
    assert (by_item.totals_minor, "old" in left_out(by_item)) == (recall.totals_minor, False)
    assert preview(world, items=["nothing"]).state == "empty"


def test_a_choice_that_makes_no_sense_or_is_too_large_is_refused(world, monkeypatch):
    today = timezone.localdate()
    for code, numbers, choice in [
        ("nothing_chosen", None, {"items": []}),
        ("no_items", ["1"], {"items": []}),
        ("empty_list", [" ", ""], {}),
        ("invalid_title", None, {"title": " "}),
        ("invalid_reason", None, {"reason": "returned"}),
        ("invalid_dates", None, {"placed_from": today, "placed_until": today - timedelta(days=1)}),
        ("too_many_orders", map(str, range(50_001)), {}),
        ("role_needed", None, {"by": world.staff}),
    ]:
        with refused(code):
            preview(world, numbers, **choice)
    assert not world.shop.recalls.exists()
    monkeypatch.setattr(drafting, "MAX_ORDERS", 1)
    lamp_order(world), lamp_order(world)
    recall = preview(world)
    assert (recall.state, "at most 1 orders" in recall.explanation) == ("withdrawn", True)


def test_a_customers_second_order_is_judged_with_their_first_in_the_preview_as_later(world):
    world.set_policy(customer_limit_days=30, limits={"USD": {"supervisor_minor": 4500}})
    first, second, third = (lamp_order(world) for _ in range(3))
    recall = preview(world)
    assert left_out(recall) == {third.number: "policy"}
    work(approve_twice(world, recall))
    world.run_due_work()
    assert [world.paid(each) for each in (first, second, third)] == [[2000], [2000], []]


def test_the_forecast_counts_hand_offs_and_what_the_caps_would_hold_past_the_approvals(world, time_machine):
    time_machine.move_to(timezone.now().replace(hour=20, minute=0), tick=False)
    for _ in range(5):
        lamp_order(world)
    lamp_order(world, 2)
    world.order(2000, lines=[line("a", 2000, sku="LMP-1")], payments=[card("pi_part", 1500), gift_card(500)])
    recall = preview(world)

    def expected(**values):
        limits = {"count_per_day": None, "per_refund_minor": {}, "per_day_minor": {}} | values
        caps.set_caps(world.stripe, actor=SET_UP, **limits)
        made = forecast.forecast_of(recall)
        return made.to_send, made.hand_offs, made.lapsing, made.capped_accounts, made.ends_at

    midnight = world.shop.day_around(timezone.now())[1]
    assert expected() == (7, 1, 0, [], None)
    assert expected(count_per_day=2, per_refund_minor={"USD": 2500}) == (6, 2, 2, ["stripe"], None)
    assert expected(per_day_minor={"USD": 3900}) == (6, 2, 2, ["stripe"], None)
    assert expected(count_per_day=4) == (7, 1, 0, [], midnight)
    history.change(world.stripe, actor=SET_UP, reason="Set up", requests_per_second=1)
    assert timezone.now() + timedelta(seconds=7) <= expected()[-1] < timezone.now() + timedelta(minutes=1)


def test_more_orders_cost_no_more_statements_and_no_request(world):
    def statements(numbers):
        with CaptureQueriesContext(connection) as queries:
            recall = work(approve_twice(world, preview(world, numbers)))
        assert Proposal.objects.filter(recall=recall, status="approved").count() == len(numbers)
        return len(queries)

    numbers = [lamp_order(world).number for _ in range(12)]
    world.sandbox.set_limits(None)
    assert statements(numbers[:2]) >= statements(numbers[2:])
    assert world.sandbox.traffic().total == 0
