"""Refunds through the shop, judged by the store's own books."""

import time

import pytest

from approvals.admin import controls
from approvals.manual.exception_desk import draft_replacement
from approvals.models import Status
from ledger.accounts import configuring
from ledger.core.states import State
from ledger.models import OutsideRefund
from refunds.notices.events import read_events
from refunds.notices.models import Receipt
from tests.refunds.connectors.shopify.store import LAMP, MUGS, card
from tests.support.console import check_page, text_of
from tests.support.money_scenes import refused, tamper
from tests.support.world import SET_UP

DAY = 24 * 3600
ONE_UNSHIPPED = [MUGS | {"unshipped": 1}, LAMP]


def restocking(sent):
    return [(each["quantity"], each["restockType"], "locationId" in each) for each in sent["refundLineItems"]]


def test_a_line_and_the_shipping_are_refunded_with_their_tax_and_counted_once(shop):
    order = shop.order(lines=[MUGS | {"tax": 600}, LAMP], shipping=500, shipping_tax=50, paid=11150)
    proposal = shop.refunded(order, shipping=True)

    (sent,), (refund,) = shop.inputs(), shop.sandbox.refunds()
    assert (refund.amount, refund.idempotency_key) == (2750, str(proposal.operation_id))
    assert (sent["note"], sent["shipping"], sent["notify"]) == (
        f"Refund Desk {proposal.operation_id}",
        {"amount": "5.00"},
        False,
    )
    assert "discrepancyReason" not in sent
    order = shop.read_again(order)
    assert (shop.payment(order).refundable_minor, order.lines.get(ref="1").opening_quantity) == (8400, 0)
    assert (shop.operation(proposal).state, OutsideRefund.objects.count(), shop.kinds()) == (State.SUCCEEDED, 0, [])


def test_after_the_keys_life_a_lost_reply_is_found_by_its_note_and_never_sent_again(shop, later):
    proposal = shop.approved(order := shop.order())
    shop.arm(order, "reset_after_commit")
    shop.execute(proposal)
    shop.sandbox.forget_keys()
    shop.sell(created=int(time.time()) - 61 * DAY)
    later(hours=25)
    assert (shop.operation(proposal).state, shop.payment(order).reserved_minor) == (State.UNKNOWN, 2000)

    shop.sell()
    later(hours=25)
    assert (shop.operation(proposal).state, shop.paid(order), len(shop.inputs())) == (State.SUCCEEDED, [2000], 1)


@pytest.mark.parametrize(
    ("lag_seconds", "status", "paid"), [(8, Status.APPROVED, [2000, 2000]), (3600, Status.WITHDRAWN, [2000])]
)
def test_a_second_claim_waits_while_units_that_no_listed_refund_explains_may_be_ours(
    shop, later, lag_seconds, status, paid
):
    shop.switch(list_lag_seconds=lag_seconds)
    first, second = shop.approved(order := shop.order()), shop.approved(order, another=True)
    shop.arm(order, "reset_after_commit")
    shop.execute(first)
    shop.execute(second)
    assert (shop.reload(second).status, shop.paid(order)) == (Status.APPROVED, [2000])

    time.sleep(8)  # The store keeps real time, and a busy machine needs the margin.
    later(minutes=5)
    assert (shop.reload(second).status, shop.paid(order)) == (status, paid)


@pytest.mark.parametrize(
    ("status", "state"), [("pending", State.PENDING), ("failed", State.FAILED), ("canceled", State.IN_REPAIR)]
)
def test_only_the_transaction_says_that_money_moved(shop, later, status, state):
    proposal = shop.approved(order := shop.order())
    shop.arm(order, "pending")
    assert shop.execute(proposal).state == State.PENDING
    shop.sandbox.set_status(shop.sandbox.refunds()[0].id, status)
    later(hours=2)
    assert (shop.operation(proposal).state, shop.payment(order).refunded_minor, len(shop.inputs())) == (state, 0, 1)


@pytest.mark.parametrize(
    "faults", [["error_before_commit"], ["conflict_in_flight"], ["reset_before_commit", "rate_limited"]]
)
def test_no_answer_to_a_resend_releases_what_a_lost_attempt_may_have_paid(shop, later, faults):
    proposal = shop.approved(order := shop.order())
    for fault in faults:
        shop.arm(order, fault, seconds=3600, times=100 if fault == "rate_limited" else 1)
    shop.execute(proposal)
    later(minutes=5)

    sent = shop.sent(order)
    assert len(sent) > 1
    assert len({(each.key, each.body) for each in sent}) == 1
    assert (shop.operation(proposal).state, shop.payment(order).reserved_minor) == (State.UNKNOWN, 2000)


@pytest.mark.parametrize("odd_cents_go_first", [False, True])
def test_units_that_come_back_one_by_one_add_up_to_what_the_customer_paid(shop, odd_cents_go_first):
    shop.switch(odd_cents_go_first=odd_cents_go_first)
    line = {"id": 1, "quantity": 3, "price": 1000, "discount": 100, "tax": 463}
    order = shop.order(currency="EUR", taxes_included=True, lines=[line], paid=2900)
    for _unit in range(3):
        proposal = shop.propose(order, by=shop.staff2, deliberate_repeat=True)
        shop.approve(proposal, shop.supervisor)
        assert shop.execute(proposal), shop.reload(proposal).explanation

    assert [(each.amount, each.currency) for each in shop.sandbox.refunds()] == [
        (966, "eur"),
        (967, "eur"),
        (967, "eur"),
    ]


def test_a_quote_that_changes_after_the_approval_goes_back_to_staff(shop):
    first = shop.approved(order := shop.order(shipping=1000, shipping_tax=200, paid=11200), shipping=True)
    shop.switch(shipping_amount_has_tax=True)
    shop.execute(first)

    again = shop.waiting(order)
    assert (shop.inputs(), again.amount_minor, again.supersedes) == ([], 3200, first)
    assert "now values these items at $30.00, and not at $32.00" in again.explanation
    with refused("supervisor_needed"):
        shop.approve(again)
    shop.approve(again, shop.supervisor)
    shop.execute(again)
    assert shop.paid(order) == [3200]


@pytest.mark.parametrize("asked", [{"lines": {"2": 1}}, {"amount": 4000, "reason": "goodwill"}])
def test_a_colleagues_pending_refund_is_seen_before_sending(shop, asked):
    proposal = shop.approved(shop.order(), **asked)
    shop.sandbox.set_status(shop.sandbox.refund_in_admin(card(), 4000, {2: 1}), "pending")
    shop.execute(proposal)
    assert (shop.inputs(), shop.reload(proposal).status != Status.APPROVED) == ([], True)


def test_a_colleagues_refund_while_ours_is_in_doubt_stops_the_resend(shop, later):
    proposal = shop.approved(order := shop.order(), lines={"2": 1})
    shop.arm(order, "reset_before_commit")
    shop.execute(proposal)
    shop.sandbox.refund_in_admin(card(), 4000, {2: 1})
    later(minutes=5)
    assert (shop.paid(order), len(shop.inputs()), "unknown_outcome" in shop.kinds()) == ([4000], 1, True)


def test_units_that_the_shop_removed_with_no_money_are_not_refunded_by_line(shop):
    proposal = shop.approved(order := shop.order(), lines={"2": 1})
    shop.sandbox.refund_in_admin(card(), 0, {2: 1})
    shop.execute(proposal)
    assert (shop.inputs(), shop.reload(proposal).status) == ([], Status.WITHDRAWN)
    assert shop.payment(order).refundable_minor == 10000


def test_each_tender_gets_a_refund_of_its_own_and_the_lines_go_back_once(shop):
    tenders = [{"id": 1, "amount": 4000, "gateway": "gift_card"}, {"id": 2, "amount": 6000}]
    order = shop.order(tenders=tenders)
    legs = shop.try_proposing(order, lines={"1": 2, "2": 1}).legs
    shop.approve(legs[0])
    for leg in legs:
        shop.execute(leg)

    refunds = shop.sandbox.refunds()
    assert [(each.payment, each.amount) for each in refunds] == [
        ("1001-1-gift_card", 4000),
        ("1001-2-shopify_payments", 4000),
    ]
    assert len({each.idempotency_key for each in refunds}) == 2
    assert ["refundLineItems" in each for each in shop.inputs()] == [True, False]
    order = shop.read_again(order)
    assert (sum(each.refundable_minor for each in order.payments.all()), shop.kinds()) == (2000, [])


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"reason": "damaged"}, [(2, "NO_RESTOCK", False)]),
        ({"reason": "damaged", "restock": True}, [(2, "RETURN", True)]),
        ({"reason": "returned"}, [(2, "RETURN", True)]),
        ({"reason": "returned", "restock": False}, [(2, "NO_RESTOCK", False)]),
        ({"reason": "cancelled"}, [(1, "CANCEL", True), (1, "NO_RESTOCK", False)]),
    ],
)
def test_restocking_follows_the_reason_unless_it_is_chosen(shop, asked, expected):
    order = shop.order(lines=ONE_UNSHIPPED)
    shop.refunded(order, lines={"1": 2}, **asked)
    assert (restocking(shop.inputs()[0]), shop.paid(order)) == (expected, [4000])


def test_a_cancellation_needs_no_task_and_comes_back_if_its_items_have_shipped(shop):
    order = shop.order(lines=[MUGS | {"unshipped": 3}], paid=6000)
    proposal = shop.approved(order, reason="cancelled")
    assert shop.kinds() == []
    shop.sell(lines=[MUGS], paid=6000)
    shop.execute(proposal)
    assert (shop.inputs(), "have shipped" in shop.waiting(order).explanation) == ([], True)


def test_restocking_is_signed_with_the_terms(shop):
    proposal = shop.approved(shop.order())
    tamper("UPDATE approvals_proposal SET shop_terms_json = jsonb_set(shop_terms_json, '{notifies}', 'true')")
    shop.execute(proposal)
    assert (shop.inputs(), shop.kinds()) == ([], ["tampered"])


@pytest.mark.parametrize("frees_failed_units", [True, False])
def test_a_failed_refund_is_replaced_whether_or_not_the_shop_frees_its_units(shop, later, frees_failed_units):
    shop.switch(frees_failed_units=frees_failed_units)
    proposal = shop.approved(order := shop.order(), lines={"2": 1})
    shop.arm(order, "pending")
    shop.sandbox.set_status(shop.execute(proposal).reference, "failed")
    later(hours=1)
    draft_replacement(exception_id=shop.exceptions("still_owed")[0].id, member=shop.supervisor2)
    shop.read_again(order)

    shop.approve(again := shop.waiting(order), shop.supervisor)
    shop.execute(again)
    assert (shop.paid(order), "refundLineItems" in shop.inputs()[1]) == ([4000], frees_failed_units)


def test_a_refusal_in_unknown_words_goes_to_a_supervisor_with_its_money_reserved(shop, later):
    proposal = shop.approved(order := shop.order())
    shop.arm(order, "declined")
    shop.execute(proposal)
    later(minutes=5)
    assert (shop.payment(order).reserved_minor, len(shop.inputs()), shop.kinds()) == (2000, 1, ["unknown_outcome"])


def test_an_order_is_refunded_only_while_the_result_could_be_checked(shop):
    order = shop.order(created=int(time.time()) - 58 * DAY)
    with refused("policy_refused"):
        shop.propose(order)
    shop.switch(scopes=[*shop.sandbox.switches()["scopes"], "read_all_orders"])
    shop.refunded(order)
    assert shop.paid(order) == [2000]


def test_an_open_return_holds_its_line_and_a_gift_card_needs_a_supervisor(shop):
    order = shop.order(lines=[MUGS | {"is_in_a_return": True}, LAMP | {"is_gift_card": True}])
    with refused("policy_refused"):
        shop.propose(order)
    with refused("supervisor_needed"):
        shop.approved(order, lines={"2": 1})


@pytest.mark.parametrize("who", ["desk", "shopify"])
def test_one_system_writes_to_the_customer(shop, who):
    configuring.set_credentials(shop.account, options=shop.account.options | {"receipts": who}, actor=SET_UP)
    shop.refunded(shop.order())
    read_events()
    is_left_to_the_shop = Receipt.objects.get().state == "not_needed"
    assert shop.inputs()[0]["notify"] == is_left_to_the_shop == (who == "shopify")


def test_a_frozen_store_holds_the_refund_and_says_why(shop):
    proposal = shop.approved(shop.order())
    shop.switch(is_frozen=True)
    shop.execute(proposal)
    assert (shop.inputs(), "frozen or locked" in shop.reload(proposal).explanation) == ([], True)


def test_the_approver_sees_the_restocking_changes_it_and_may_still_approve(shop, page_for, client_for):
    order = shop.order()
    page = page_for(shop.staff, f"/proposals/{shop.propose(order).id}/")
    page.get_by_text("Units refunded and not put back in stock: 1.").wait_for()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Put shipped items back in stock").select_option(label="Yes")
    check_page(page, "shopify-edit")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Shipped units put back in stock: 1.").wait_for()
    check_page(page, "shopify-review")

    shop.approve(edited := shop.waiting(order))
    shop.execute(edited)
    assert restocking(shop.inputs()[0]) == [(1, "RETURN", True)]
    refund_page = client_for(shop.staff).get(f"/refunds/{edited.id}/")
    assert b"https://tests.myshopify.com/admin/orders/1001" in refund_page.content
    assert "was refunded" in text_of(refund_page)


def test_shipping_that_a_colleague_has_refunded_is_not_refunded_again(shop):
    order = shop.order(shipping=500, paid=10500)
    shop.sandbox.refund_in_admin(card(), 500, shipping=500)
    with refused("policy_refused"):
        shop.propose(order, shipping=True)


def test_a_key_that_may_not_refund_leaves_the_refund_unsent(shop):
    proposal = shop.approved(shop.order())
    shop.switch(scopes=[each for each in shop.sandbox.switches()["scopes"] if each != "write_orders"])
    assert (shop.execute(proposal).state, shop.sandbox.refunds()) == (State.RESERVED, [])


def test_a_cancellation_that_becomes_a_hand_off_asks_for_its_shipment_to_be_stopped(shop):
    caps = {"count_per_day": None, "per_refund_minor": {"USD": 100}, "per_day_minor": {}}
    controls.set_caps(member=shop.admin, account=shop.account, **caps)
    shop.refunded(shop.order(lines=[MUGS | {"unshipped": 3}], paid=6000), reason="cancelled")
    assert (shop.inputs(), shop.kinds()) == ([], ["stop_shipment"])
