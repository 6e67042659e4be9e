"""Store credit through the shop, judged by the store's own books."""

import pytest

from approvals import execution
from approvals.manual import hand_offs
from approvals.proposals import wording
from ledger.accounts import caps
from ledger.core.states import State
from ledger.models import OutsideRefund
from refunds.connectors.shopify import money
from tests.refunds.connectors.shopify.store import card
from tests.support.money_scenes import refused
from tests.support.world import SET_UP

GIFT_CARD_AND_CARD = [{"id": 1, "amount": 4000, "gateway": "gift_card"}, {"id": 10010, "amount": 6000}]


@pytest.fixture(autouse=True)
def allowed(shop):
    shop.set_policy(allows_store_credit=True)


def given(shop):
    return [(each.amount, each.metadata.get("gateway", "money")) for each in shop.sandbox.refunds()]


def left(order):
    return sum(each.refundable_minor for each in order.payments.all())


@pytest.mark.parametrize("has_a_parent", [True, False])
def test_it_is_given_once_with_no_transaction_and_counts_like_money(shop, has_a_parent):
    shop.switch(credit_has_a_parent=has_a_parent)
    proposal = shop.refunded(order := shop.order(), store_credit=True)

    (sent,) = shop.inputs()
    credit = {"storeCreditRefund": {"amount": {"amount": "20.00", "currencyCode": "USD"}}}
    assert (sent["transactions"], sent["refundMethods"]) == ([], [credit])
    assert (given(shop), shop.operation(proposal).state) == ([(2000, "shopify_store_credit")], State.SUCCEEDED)
    assert (left(shop.read_again(order)), shop.kinds()) == (8000, [])
    with refused("already_refunded"):
        shop.propose(order)


@pytest.mark.parametrize("has_a_parent", [True, False])
def test_a_lost_reply_is_found_on_whichever_tender_shopify_chose(shop, has_a_parent):
    shop.switch(credit_has_a_parent=has_a_parent)
    order = shop.order(tenders=GIFT_CARD_AND_CARD)
    on_the_card = order.payments.get(reference=card()).id
    proposal = shop.approved(order, store_credit=True, payment_id=on_the_card, by=shop.staff2)
    shop.sandbox.arm("1001-1-gift_card", "reset_after_commit")

    assert shop.execute(proposal).state == State.UNKNOWN
    assert shop.execute(proposal).state == State.SUCCEEDED
    assert (given(shop), len(shop.inputs())) == ([(2000, "shopify_store_credit")], 1)
    assert (left(shop.read_again(order)), OutsideRefund.objects.count(), shop.kinds()) == (8000, 0, [])


@pytest.mark.parametrize("has_a_parent", [True, False])
@pytest.mark.parametrize("is_credit", [True, False])
@pytest.mark.parametrize(
    "tenders",
    [
        [{"id": 1, "amount": 10000, "gateway": "shopify_store_credit"}],
        [
            {"id": 1, "amount": 4000, "gateway": "gift_card"},
            {"id": 2, "amount": 6000, "gateway": "cash", "is_manual": True},
        ],
        [
            {"id": 2, "amount": 6000, "gateway": "cash", "is_manual": True},
            {"id": 1, "amount": 4000, "gateway": "gift_card"},
        ],
    ],
    ids=["spent credit", "cash last", "cash first"],
)
def test_it_counts_once_whatever_the_order_was_paid_with(shop, tenders, is_credit, has_a_parent):
    shop.switch(credit_has_a_parent=has_a_parent)
    order = shop.order(tenders=tenders)
    through_shopify = {"payment_id": order.payments.get(account=shop.account).id, "by": shop.staff2}
    proposal = shop.refunded(order, store_credit=is_credit, **through_shopify)

    assert (shop.operation(proposal).state, shop.sandbox.paid(None)) == (State.SUCCEEDED, [2000])
    assert (left(shop.read_again(order)), shop.kinds()) == (8000, [])
    assert "arrive" not in wording.customer_message([proposal])


def test_a_whole_split_order_is_given_in_parts(shop):
    order = shop.order(tenders=GIFT_CARD_AND_CARD, enforce_balance=True)
    legs = shop.try_proposing(order, lines={"1": 3, "2": 1}, store_credit=True).legs
    assert wording.customer_message(legs).endswith("parts: $40.00, $60.00. It will be store credit, and not money.")
    shop.approve(legs[0])
    assert [shop.execute(leg).state for leg in reversed(legs)] == [State.SUCCEEDED] * 2
    assert (sum(shop.sandbox.paid(None)), left(shop.read_again(order)), shop.kinds()) == (10000, 0, [])


def test_a_guest_cannot_be_given_any(shop):
    with refused("policy_refused"):
        shop.propose(shop.order(customer_id=None), store_credit=True)


def test_credit_from_the_admin_counts_against_the_whole_order(shop):
    order = shop.order(tenders=GIFT_CARD_AND_CARD)
    shop.sandbox.refund_in_admin(card(), 9000, as_credit=True)
    with refused("policy_refused"):
        shop.propose(order, 1001)
    shop.refunded(order, 1000)
    assert (sum(amount for amount, _how in given(shop)), OutsideRefund.objects.count()) == (10000, 1)


def test_a_hand_off_for_credit_is_not_confirmed_by_a_refund_to_the_card(shop):
    caps.set_caps(shop.account, count_per_day=None, per_refund_minor={"USD": 100}, per_day_minor={}, actor=SET_UP)
    order = shop.order(tenders=GIFT_CARD_AND_CARD)
    proposal = shop.refunded(order, store_credit=True)
    execution.claim_hand_off(proposal_id=proposal.id, member=shop.staff)
    said = {"operation_id": proposal.operation_id, "member": shop.staff, "amount_minor": 2000, "currency": "USD"}

    with refused("wrong_payment"):
        hand_offs.confirm(reference=shop.sandbox.refund_in_admin(proposal.payment.reference, 2000), **said)
    credit = shop.sandbox.refund_in_admin(card(), 2000, as_credit=True)
    shop.read_again(order)
    assert hand_offs.confirm(reference=credit, **said).state == State.SUCCEEDED
    assert left(shop.read_again(order)) == 6000


def test_credit_that_shopify_spreads_over_tenders_is_one_refund():
    def transaction(number, amount, parent):
        return {
            **{"id": money.gid("OrderTransaction", number), "kind": "REFUND", "status": "SUCCESS"},
            **{"gateway": "shopify_store_credit", "createdAt": "2026-03-01T09:30:00Z"},
            "parentTransaction": {"id": parent, "gateway": "shopify_payments"},
            "amountSet": {"amount": amount, "currencyCode": "USD"},
        }

    parts = [transaction("7", "40.00", "a"), transaction("8", "10.00", "b")]
    refund = {
        "note": "Refund Desk 3f0c6a5e-1111-4222-8333-444455556666",
        "transactions": {"pageInfo": {"hasNextPage": False}, "nodes": parts},
    }
    (report,) = money.refunds_in(refund, {"A": {"id": "a"}, "B": {"id": "b"}}, "USD", "test")
    assert (report.reference, report.amount_minor, report.payment_references) == ("7", 5000, ("A", "B"))
