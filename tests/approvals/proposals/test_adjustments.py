"""Money off an item that is kept, judged by the processor's books."""

from functools import partial

from approvals.decisions import deciding
from approvals.manual.exception_desk import draft_replacement, record_remedy
from approvals.models import Limit, Status
from approvals.policy.answers import Answer
from approvals.policy.rules import assess
from approvals.proposals import repeats
from approvals.snapshots import load_snapshot
from ledger.books import claims
from ledger.books.quotes import Wanted
from ledger.core import signing
from ledger.errors import Refusal
from ledger.models import Order, Resolution
from tests.support.adjustments import mugs, off, send_back
from tests.support.money_scenes import card, gift_card, kinds, line, refused, tamper, together


def answers(proposal):
    snapshot = load_snapshot(Order.objects.get(pk=proposal.order_id))
    return {each.rule: each.answer for each in assess(snapshot, snapshot.legs(proposal.group)).results}


def test_the_units_are_refunded_later_for_the_rest_of_their_price_and_tax(world):
    order = mugs(world)
    paid = [world.refunded(order, **off("11.00")), *(world.refunded(order, lines={"a": n}) for n in (1, 2))]
    assert world.paid(order) == [1100, 1833, 3667]
    assert [sum(run.tax_minor for run in each.goods.units) for each in paid] == [100, 167, 333]
    with refused("exceeds_line"):
        world.propose(order, **off("0.01"))


def test_the_same_request_replays_and_another_amount_or_line_is_another_refund(world):
    order = mugs(world)
    first = world.propose(order, **off("5"))
    assert world.propose(order, **off("5.00"), reason="late_delivery") == first
    others = [world.propose(order, **off("6")), world.propose(order, **off("5", "b")), world.propose(order, 500)]
    assert len({first, *others}) == 4 and "look_alike" in world.reload(others[0]).flags
    world.approve(first)
    world.execute(first)
    with refused("already_refunded"):
        world.propose(order, **off("5"))
    assert world.paid(order) == [500]


def test_the_fingerprints_of_other_requests_are_as_they_were_stored():
    by_line, bare = Wanted({"a": 1}, True, "", None, 0), Wanted({}, False, "RT-1", 500, 0)
    assert repeats.fingerprint(7, by_line) == signing.digest([7, "", {"lines": {"a": 1}, "shipping": True}])
    assert repeats.fingerprint(7, bare) == signing.digest([7, "RT-1", 500])


def test_racing_adjustments_and_units_never_pass_the_line(world):
    order = mugs(world)
    asked = [off("40"), off("41"), off("42"), {"lines": {"a": 2}}]
    results = together(*(partial(world.propose, Order.objects.get(pk=order.pk), **each) for each in asked))
    (winner,) = (each for each in results if not isinstance(each, Refusal))
    world.approve(winner)
    world.execute(winner)
    assert world.paid(order) == [winner.total_minor]


def test_what_cannot_be_an_adjustment_is_refused(world):
    order = mugs(world, lines=[line("a", 6600, 3), line("b", 3400, sku="FINAL")])
    world.set_policy(excluded_skus=["final"])
    for code, asked in [
        ("exceeds_line", off("66.01")),
        ("unknown_line", off("1", "c")),
        ("item_not_kept", off("1") | {"reason": "not_received"}),
        ("policy_refused", off("1", "b")),
    ]:
        with refused(code):
            world.propose(order, **asked)
    assert not order.proposals.exists()


def test_units_wait_for_the_adjustment_and_the_shop_cannot_reprice_under_it(world):
    order = mugs(world)
    waiting = world.propose(order, **off("11"))
    with refused("adjustment_waiting"):
        world.propose(order)
    repriced = [line("a", 6000, 3), line("b", 4000)]
    mugs(world, number=order.number, lines=repriced)
    assert world.reload(waiting).status == Status.WITHDRAWN
    world.refunded(order)
    world.refunded(order, **off("10", "b"))
    with refused("claimed_units_fixed"):
        mugs(world, number=order.number, lines=[line("a", 6000, 3), line("b", 500), line("c", 3500)])
    assert world.paid(order) == [2000, 1000]


def test_a_bare_amount_for_the_return_cannot_pass_the_rest(world):
    order = mugs(world, returns=[{"ref": "RT-1", "lines": [{"id": "b", "quantity": 1}]}])
    world.refunded(order, **off("4", "b"))
    with refused("exceeds_line"):
        world.propose(order, 3400, return_ref="RT-1")


def test_one_that_comes_back_after_the_unit_was_refunded_is_still_owed(world):
    order = mugs(world)
    adjustment = world.refunded(order, **off("4", "b"))
    world.refunded(order, lines={"b": 1})
    send_back(world, adjustment)
    again = draft_replacement(exception_id=world.exceptions("still_owed")[0].id, member=world.supervisor)
    world.approve(again, by=world.supervisor2)
    world.execute(again)
    assert sorted(world.paid(order)) == [400, 3000]


def test_a_failed_refund_of_a_unit_is_not_replaced_at_its_old_price_after_an_adjustment(world):
    order = mugs(world)
    send_back(world, world.refunded(order, lines={"b": 1}))
    world.refunded(order, **off("4", "b"))
    with refused("units_already_claimed"):
        draft_replacement(exception_id=world.exceptions("still_owed")[0].id, member=world.supervisor)


def test_the_guard_adds_the_line_up_without_the_claims(world):
    order = mugs(world)
    world.refunded(order, **off("4", "b"))
    tamper("UPDATE ledger_claim SET amount_minor = 0")
    with refused("policy_refused"):
        world.propose(order, lines={"b": 1})


def test_its_line_and_tax_are_signed(world):
    for path, value in (("{units,0,line}", '"b"'), ("{units,0,tax_minor}", "0")):
        proposal = world.approved(mugs(world), **off("11"))
        change = "UPDATE approvals_proposal SET goods_json = jsonb_set(goods_json, %s, %s) WHERE id = %s"
        tamper(change, path, value, proposal.id)
        world.execute(proposal)
    assert (world.sandbox.requests(), kinds(world)) == ([], ["tampered"] * 2)


def test_over_two_payments_it_counts_once(world):
    order = mugs(world, payments=[card("pi_1", 5000), card("pi_2", 5000)])
    legs = world.try_proposing(order, **off("60")).legs
    world.approve(legs[0])
    for leg in legs:
        world.execute(leg)
    world.refunded(order, lines={"a": 3})
    assert sorted(refund.amount for refund in world.sandbox.refunds()) == [600, 1000, 5000]


def test_it_counts_toward_the_limit_on_requested_amounts(world):
    world.set_policy(limits={"USD": {Limit.BARE_AMOUNT: 1000}}, customer_limit_days=30)
    order = mugs(world)
    world.refunded(order, **off("6"))
    assert answers(world.propose(order, **off("5", "b")))["bare_amount"] == Answer.SUPERVISOR
    assert answers(world.propose(mugs(world), 500))["bare_amount"] == Answer.SUPERVISOR


def test_late_delivery_stops_no_shipment(world):
    order = mugs(world, status="unshipped", delivered_at=None, shipping_minor=500, paid=10500)
    world.refunded(order, reason="late_delivery", shipping=True)
    assert (world.paid(order), kinds(world)) == ([2700], [])


def pay_otherwise(world):
    owed = world.exceptions("still_owed")[0]
    remedy = {"remedy": Resolution.PAID_OTHERWISE, "note": "By transfer.", "reference": "T-1"}
    record_remedy(exception_id=owed.id, member=world.supervisor, **remedy)


def test_an_edit_keeps_the_price_that_its_units_had_before_a_later_adjustment(world):
    order = mugs(world)
    broken = world.propose(order)
    adjustment = world.approved(order, **off("11"))
    broken = world.propose(order, reason="other", supersedes=broken.id)
    world.execute(adjustment)
    broken = world.propose(order, reason="goodwill", supersedes=broken.id)
    world.approve(broken)
    world.execute(broken)
    world.refunded(order, lines={"a": 2})
    assert world.paid(order) == [1100, 2200, 3300]


def test_units_wait_for_every_part_of_an_adjustment(world):
    order = mugs(world, payments=[card("pi_1", 5000), card("pi_2", 5000)])
    legs = world.try_proposing(order, **off("60")).legs
    world.approve(legs[0])
    world.execute(legs[0])
    with refused("adjustment_waiting"):
        world.propose(order, lines={"a": 3})


def test_units_wait_while_it_is_being_sent_since_a_429_lets_it_be_withdrawn(world):
    order = mugs(world, payments=[gift_card(10000)])
    world.refunded(order, **off("4", "b"))
    tamper("UPDATE ledger_operation SET state = 'sending'")
    with refused("adjustment_waiting"):
        world.propose(order, lines={"b": 1})


def test_a_part_that_was_paid_by_other_means_does_not_count_the_adjustment_again(world):
    order = mugs(world, payments=[card("pi_1", 5000), card("pi_2", 5000)])
    legs = world.try_proposing(order, **off("60")).legs
    world.approve(legs[0])
    for leg in legs:
        world.execute(leg)
    send_back(world, legs[1])
    pay_otherwise(world)
    world.refunded(order, lines={"a": 3}, reason="returned")
    assert (world.paid(order, 0), world.paid(order, 1)) == ([5000], [600])


def test_a_unit_that_was_paid_by_other_means_has_borne_its_part_of_the_adjustment(world):
    order = mugs(world)
    world.refunded(order, **off("11"))
    send_back(world, world.refunded(order))
    pay_otherwise(world)
    world.refunded(order, lines={"a": 2})
    assert world.paid(order) == [1100, 3667]


def refund_in_the_shop(world, order, payments, quantity):
    refund = {"id": "r1", "amount_minor": 2200 * quantity, "lines": [{"id": "a", "quantity": quantity}]}
    mugs(world, number=order.number, payments=[*payments[:-1], payments[-1] | {"refunds": [refund]}])


def test_units_that_the_shop_refunded_leave_the_others_to_bear_the_adjustment(world):
    payments = [card("pi_1", 10000)]
    order = mugs(world, payments=payments)
    world.refunded(order, **off("11"))
    refund_in_the_shop(world, order, payments, 1)
    world.refunded(order, lines={"a": 2})
    assert world.paid(order) == [1100, 3300]


def test_the_rest_of_an_adjustment_is_not_sent_once_the_shop_has_refunded_the_units(world):
    payments = [card("pi_1", 5000), card("pi_2", 5000)]
    order = mugs(world, payments=payments)
    legs = world.try_proposing(order, **off("60")).legs
    world.approve(legs[0])
    world.execute(legs[0])
    refund_in_the_shop(world, order, payments, 1)
    world.execute(legs[1])
    assert answers(legs[1])["exceeds_line"] == Answer.REFUSE and world.paid(order, 1) == []


def test_a_withdrawal_that_races_a_refund_of_the_units_never_lowers_their_price(world):
    order = mugs(world)
    waiting = world.propose(order, **off("4", "b"))
    withdraw = partial(
        deciding.withdraw, shop=world.shop, proposal_id=waiting.id, actor=world.staff.actor, reason="No."
    )
    together(withdraw, partial(world.propose, Order.objects.get(pk=order.pk), lines={"b": 1}))
    world.refunded(order, lines={"b": 1})
    assert world.paid(order) == [3400]


def test_adjustments_are_read_in_three_queries_however_many(world, django_assert_num_queries):
    order = mugs(world)
    for amount in "123":
        world.propose(order, **off(amount))
    with django_assert_num_queries(3):
        assert claims.taken_on(order).being_adjusted == {"a"}
