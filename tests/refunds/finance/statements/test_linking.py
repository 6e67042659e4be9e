import pytest

from approvals.manual.linking import link_by_hand
from approvals.models import Status
from ledger.core.states import State
from ledger.models import Entry, Payment
from refunds.finance.statements.models import Row
from refunds.finance.statements.rematching import match_waiting_rows
from tests.refunds.finance.statements import files
from tests.refunds.finance.statements.files import paid_by, payments_of
from tests.support.money_scenes import refused, together


def shopify_orders(world, refunded_minor=40000):
    """The second was paid in part with a gift card."""
    return [
        paid_by(world, "#1", "manual", "rToken1", 120000, "INR", refunded_minor=refunded_minor),
        paid_by(world, "#2", "manual", "rToken2", 350000, "INR", refunded_minor=0),
    ]


LINKED = [
    [("manual", "rToken1", 0, 0), ("gateway", "pay_1", 120000, 80000)],
    [("manual", "rToken2", 50000, 50000), ("gateway", "pay_2", 300000, 285000)],
]


def link(world, order, captured_minor, reference="pi_linked", member=None):
    world.sandbox.add_payment("pi_linked", captured_minor, "usd")
    target = {"account": world.stripe, "reference": reference, "captured_minor": captured_minor}
    return link_by_hand(source=world.payment(order), **target, member=member or world.supervisor)


def test_razorpays_two_layouts_link_the_orders_and_count_each_refund_once(world, gateway, bring):
    orders = shopify_orders(world)
    first, second = bring(gateway, files.RAZORPAY), bring(gateway, files.RAZORPAY_IN_PAISE)

    assert [payments_of(order) for order in orders] == LINKED
    assert (first["effects"]["linked"], second["new_rows"], Row.objects.filter(kind="refund").count()) == (2, 0, 2)
    assert [(each["reference"], each["finding"]) for each in first["to_look_at"]] == [("rfnd_2", "shop_lacks_it")]
    assert world.exceptions() == []


def test_orders_sent_again_leave_the_links_and_a_new_refunded_total_goes_to_the_processors_part(world, gateway, bring):
    orders = shopify_orders(world)
    bring(gateway, files.RAZORPAY)
    counts = Entry.objects.count(), Payment.history.count()
    shopify_orders(world)
    assert (Entry.objects.count(), Payment.history.count()) == counts
    assert [payments_of(order) for order in orders] == LINKED

    shopify_orders(world, refunded_minor=50000)
    assert payments_of(orders[0]) == [("manual", "rToken1", 0, 0), ("gateway", "pay_1", 120000, 70000)]


@pytest.mark.parametrize("first", ["statement", "refunds"])
def test_the_files_may_come_in_any_order(world, gateway, bring, first):
    if first == "statement":
        bring(gateway, files.RAZORPAY)
        orders = shopify_orders(world)
        match_waiting_rows(world.shop)
    else:
        orders = shopify_orders(world)
        bring(gateway, "\n".join(line for line in files.RAZORPAY.splitlines() if not line.startswith("payment")))
        bring(gateway, files.RAZORPAY)

    assert [payments_of(order) for order in orders] == LINKED
    assert not Row.objects.filter(result__in=["unmatched", "mismatched"]).exists()


def test_linking_by_hand_sends_an_approved_hand_off_back_to_staff_for_the_new_destination(world):
    order = paid_by(world, "#3", "manual", "rToken3", 10000, "USD")
    small, large = world.refunded(order, 1000), world.propose(order, 8500)
    part = link(world, order, 8000)

    assert (world.operation(small).state, world.reload(large).status) == (State.CANCELLED, Status.WITHDRAWN)
    again = order.proposals.get(supersedes=small)
    assert (again.status, again.payment, again.is_intact()) == (Status.AWAITING_APPROVAL, part, True)
    world.approve(again)
    world.execute(again)
    assert world.paid(order, 1) == [1000]


def test_a_link_is_refused_when_it_could_send_money_astray_or_count_it_twice(world):
    order = paid_by(world, "#4", "manual", "rToken4", 10000, "USD")
    with refused("role_needed"):
        link(world, order, 10000, member=world.staff)
    with refused("invalid_amount"):
        link(world, order, 10001)
    with refused("reference_not_found"):
        link(world, order, 10000, reference="pi_mistyped")
    world.sandbox.add_payment(taken := world.payment(world.order()).reference, 10000, "usd")
    with refused("payment_on_another_order"):
        link(world, order, 10000, reference=taken)
    with refused("other_currency"):
        link(world, paid_by(world, "#5", "manual", "rToken5", 10000, "EUR"), 10000)
    files.pay_by_hand(world, order, 1000, "re_by_hand")
    with refused("payment_in_use"):
        link(world, order, 5000)
    assert payments_of(order) == [("manual", "rToken4", 10000, 9000)]


def test_refunds_booked_before_a_link_by_hand_follow_it_and_count_once(world, gateway, bring):
    order = shopify_orders(world)[1]
    refunds = "\n".join(line for line in files.RAZORPAY.splitlines() if not line.startswith("payment"))
    bring(gateway, refunds)
    given = {"source": world.payment(order), "account": gateway, "reference": "pay_2", "captured_minor": 300000}
    link_by_hand(**given, member=world.finance)
    bring(gateway, refunds)

    assert payments_of(order) == LINKED[1]


def test_a_double_click_links_once(world, gateway):
    order = paid_by(world, "#6", "manual", "rToken6", 10000, "USD")
    given = {"source": world.payment(order), "account": gateway, "reference": "G", "captured_minor": 4000}
    together(*[lambda: link_by_hand(**given, member=world.finance)] * 2)

    assert payments_of(order) == [("manual", "rToken6", 6000, 6000), ("gateway", "G", 4000, 4000)]
