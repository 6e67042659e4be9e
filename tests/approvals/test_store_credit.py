"""Store credit where no connected shop can give it. The processor must never hear of it."""

import pytest
from django.utils import timezone

from approvals import execution
from approvals.admin import restoring
from approvals.manual import hand_offs
from approvals.models import Status
from approvals.proposals import wording
from ledger.books import mismatches
from ledger.core.states import State
from ledger.settlement import lookups
from refunds.common.tables.options import Options
from refunds.finance.closing.figures import sheets_of
from refunds.finance.closing.periods import Period
from refunds.finance.closing.posting import post_what_is_new
from refunds.finance.statements.importing import import_statement
from refunds.notices.receipt_letter import write_receipt
from tests.support.console import check_page
from tests.support.money_scenes import refused, tamper
from tests.support.world import SET_UP


@pytest.fixture
def order(world):
    world.set_policy(allows_store_credit=True)
    return world.order()


def claimed(world, order, amount=3000):
    proposal = world.refunded(order, amount, store_credit=True)
    execution.claim_hand_off(proposal_id=proposal.id, member=world.staff)
    return proposal


def confirm(world, proposal):
    said = {"reference": "VOUCHER-7", "amount_minor": proposal.amount_minor, "currency": "USD"}
    return hand_offs.confirm(operation_id=proposal.operation_id, member=world.staff, **said)


def test_it_is_off_until_the_policy_allows_it(world):
    with refused("policy_refused"):
        world.propose(world.order(), store_credit=True)


def test_turning_it_off_stops_what_is_approved(world, order):
    proposal = world.approved(order, store_credit=True)
    world.set_policy(allows_store_credit=False)
    assert (world.execute(proposal), world.reload(proposal).status) == (None, Status.AWAITING_APPROVAL)


def test_it_is_a_hand_off_that_counts_against_the_order(world, order):
    operation = confirm(world, proposal := claimed(world, order))

    assert (operation.state, world.sent(order), world.payment(order).refundable_minor) == (State.SUCCEEDED, [], 7000)
    told = wording.customer_message([world.reload(proposal)])
    assert ("to your store credit" in told, "arrive" in told) == (True, False)
    receipt = write_receipt(operation, mismatches.settled_amount(operation)).text
    assert ("store credit" in receipt, "4242" in receipt) == (True, False)
    with refused("exceeds_refundable"):
        world.propose(order, 7001)


@pytest.mark.parametrize("is_credit", [True, False])
def test_an_approval_of_one_kind_never_pays_the_other(world, order, is_credit):
    proposal = world.approved(order, store_credit=is_credit)
    tamper("UPDATE approvals_proposal SET is_store_credit = %s", not is_credit)
    assert (world.execute(proposal), world.sent(order)) == (None, [])


def test_whoever_changes_the_destination_may_not_approve_it(world, order):
    first = world.propose(order, 3000)
    edited = world.propose(order, 2000, store_credit=True, supersedes=first.id, by=world.staff)
    assert (edited.is_store_credit, edited.writers) == (True, [world.staff.user_id])
    with refused("own_proposal"):
        world.approve(edited)


@pytest.mark.parametrize("is_credit", [True, False])
def test_asking_for_the_other_kind_is_no_replay(world, order, is_credit):
    first = world.propose(order, store_credit=is_credit)
    with refused("other_destination"):
        world.propose(order, store_credit=not is_credit)
    assert world.propose(order) == world.propose(order, store_credit=is_credit) == first
    assert ("store credit" in wording.customer_message([first])) == is_credit


def test_a_restore_asks_a_person_for_the_credit_that_no_processor_knows(world):
    assert "shop/stripe" not in restoring.cannot_be_asked()
    world.set_policy(allows_store_credit=True)
    assert "shop/stripe" in restoring.cannot_be_asked()


def test_a_robot_is_never_handed_it(world, order):
    proposal = world.refunded(order, store_credit=True)
    with refused("not_for_robot"):
        execution.claim_hand_off(proposal_id=proposal.id, member=world.staff, for_robot=True)


def test_a_refund_to_the_card_meanwhile_is_not_taken_for_it(world, order):
    proposal = claimed(world, order)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 3000, currency="usd")
    lookups.read_payment(world.payment(order))
    assert (world.payment(order).refundable_minor, [each.kind for each in world.exceptions()]) == (
        4000,
        ["made_elsewhere"],
    )
    confirm(world, proposal)
    assert world.payment(order).refundable_minor == 4000


@pytest.mark.parametrize(("total", "left"), [(3000, 7000), (4000, 3000)])
def test_the_shops_total_is_taken_to_hold_it_only_to_the_cent(world, order, total, left):
    confirm(world, claimed(world, order))
    (payment,) = world.order_data(order.number)["payments"]
    world.order(number=order.number, payments=[payment | {"refunded_minor": total}])
    assert world.payment(order).refundable_minor == left


def test_the_close_keeps_it_apart_from_what_the_processor_paid(world, order, tmp_path):
    world.sandbox.add_payment(world.payment(order).reference, 10000, "usd")
    confirm(world, claimed(world, order))
    world.refunded(order, 1000)
    (path := tmp_path / "report.csv").write_bytes(world.sandbox.settlement_report())
    report = import_statement(account=world.stripe, path=path, actor=SET_UP, options=Options()).as_json()

    post_what_is_new(world.shop)
    (sheet,) = sheets_of(world.shop, Period.day_of(timezone.localdate(timezone=world.shop.zone)))
    assert (sheet.totals["store_credit"], sheet.net_minor, sheet.differs, report["missing"]) == (3000, 1000, False, [])


def test_staff_propose_approve_and_issue_it(world, order, page_for):
    page = page_for(world.staff2, f"/orders/{order.id}/")
    page.get_by_role("link", name="New refund").first.click()
    page.get_by_label("Quantity of Desk lamp").fill("1")
    page.get_by_label("Reason", exact=True).select_option("damaged")
    page.get_by_label("Give store credit").check()
    page.get_by_text("to Store credit").wait_for()
    check_page(page, "credit-form")
    page.get_by_role("button", name="Propose refund").click()
    page.locator("#answer").wait_for()

    page = page_for(world.staff, "/")
    page.get_by_role("link", name="Tara Singh").click()
    page.get_by_text("The customer gets store credit, and no money.").wait_for()
    check_page(page, "credit-review")
    world.approve(proposal := order.proposals.get())
    page.goto(f"/hand-offs/{world.execute(proposal).id}/")
    page.get_by_role("button", name="Claim and show the details").click()
    page.get_by_text("Issue this store credit").wait_for()
    check_page(page, "credit-hand-off")
    assert "pi_" not in page.locator("main").inner_text()
