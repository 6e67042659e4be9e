import random
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta

import pytest
from django.db import IntegrityError
from django.db.models import F, Sum
from django.utils import timezone

from approvals.manual import exception_desk
from ledger.accounts import configuring
from ledger.errors import Refusal
from ledger.models import Entry
from refunds.finance.closing.coverage import covered_days
from refunds.finance.closing.differences import explained, gaps
from refunds.finance.closing.models import Figure, Posting, SignOff
from refunds.finance.closing.periods import Period
from refunds.finance.closing.signing_off import sign_off
from tests.refunds.finance.statements.files import RAZORPAY, debit, importer, paid_by, pay_by_hand, plain
from tests.support.money_scenes import card
from tests.support.world import SET_UP


def causes(books, period):
    period = Period.parse(period)
    found = explained(books.shop, period, gaps(books.shop, period), covered_days(books.shop, period))
    return sorted((each.amount_minor, each.cause) for each in found)


def test_a_month_sets_ours_elsewhere_returned_and_in_flight_against_the_statement(books):
    world, paid, outside, bounced, pending = books.world, *(books.order() for _ in range(4))
    world.refunded(paid, 1000)
    books.sandbox.refund_elsewhere(world.payment(outside).reference, 200)
    books.read(outside)
    reference = world.refunded(bounced, 30).operation_or_none.reference
    books.date_refunds()
    books.sandbox.set_status(reference, "failed")
    books.read(bounced)
    books_only = {"ours": 1030, "elsewhere": 200, "returned": -30, "net": 1200}
    assert books.figures("2091-03") == books_only | {"difference": None}

    books.import_report()
    assert books.figures("2091-03") == books_only | {"processor": sum(books.sandbox.paid(None))}

    world.arm(pending, "pending")
    world.refunded(pending, 4)
    books.import_report()
    assert books.figures("2091-03") == books_only | {"in_flight": 4, "processor": 1204, "difference": 4}
    assert causes(books, "2091-03") == [(4, "The processor has taken the money, and the refund is still in flight.")]


def test_equal_amounts_that_cancel_out_are_still_differences(books):
    missing = books.world.refunded(books.order(), 500).operation_or_none.reference
    books.sandbox.refund_elsewhere("pi_of_no_order", 500, currency="eur")
    books.import_report(without=missing)

    (sheet,) = books.sheets("2091-03")
    assert (sheet.difference_minor, sheet.differs) == (0, True)
    assert causes(books, "2091-03") == [
        (-500, "It is in the books and on no statement."),
        (500, "No order has its payment."),
    ]
    books.at("2091-04-01 09:00")
    with pytest.raises(Refusal, match="Say why"):
        books.sign("2091-03", note=" ")


def test_days_are_the_shops_and_currencies_stay_apart(books):
    books.at("2091-03-31 23:30")
    books.world.refunded(books.order(), 100)
    books.world.refunded(books.order(currency="JPY"), 7)
    books.at("2091-04-01 00:30")
    books.world.refunded(books.order(), 20)

    assert [(each.currency, each.net_minor) for each in books.sheets("2091-03")] == [("EUR", 100), ("JPY", 7)]
    assert books.figures("2091-04-01")["net"] == 20
    configuring.update_shop(books.shop, actor=SET_UP, time_zone="UTC")
    assert ([each.net_minor for each in books.sheets("2091-03")], books.sheets("2091-04")) == ([120, 7], [])


def test_while_a_month_is_open_late_news_counts_on_the_day_the_money_left(books):
    world, lost = books.world, books.order()
    books.at("2091-03-31 21:00")
    shops_own = books.order(number="own", payments=[card("pi_own", 10000)])
    books.sandbox.refund_elsewhere("pi_own", 300)
    books.at("2091-03-31 22:00")
    world.order(10000, "EUR", number="own", payments=[card("pi_own", 10000, refunded_minor=300)])
    world.arm(lost, "reset_after_commit")
    world.refunded(lost, 1000)
    assert books.figures("2091-03") == {"in_flight": 1000, "opening": 300, "difference": None}

    books.at("2091-04-02 09:00")
    books.import_report()
    books.read(shops_own)
    assert books.figures("2091-03") == {"ours": 1000, "elsewhere": 300, "net": 1300, "processor": 1300, "opening": 300}
    assert books.figures("2091-04") == {"opening": -300, "difference": None}


def test_what_a_statement_says_came_back_counts_on_its_day_and_not_the_imports(books, tmp_path):
    world, bring = books.world, importer(tmp_path)
    books.order(payments=[card("pi_own", 10000) | {"refunded_minor": 300}])
    ours = debit(world.refunded(books.order(), 1000).operation_or_none, currency="EUR")
    theirs = {"reference": "re_own", "amount": "3.00", "currency": "EUR", "payment_reference": "pi_own"}
    rows = [{**each, "date": "2091-03-02"} for each in (ours, theirs)]
    rows += [{**each, "date": "2091-03-26", "type": "refund_failure"} for each in (ours, theirs)]

    books.at("2091-04-02 09:00")
    bring(world.stripe, plain(*rows))
    assert books.figures("2091-03") == {"ours": 1000, "elsewhere": 300, "returned": -1300, "opening": 300}
    assert books.figures("2091-03-26") == {"returned": -1300, "net": -1300, "processor": -1300}


def test_an_opening_balance_that_is_traced_to_another_month_leaves_no_card_of_zeros(books, tmp_path):
    books.order(payments=[card("pi_own", 10000) | {"refunded_minor": 300}])
    row = {"reference": "re_own", "amount": "3.00", "currency": "EUR", "payment_reference": "pi_own"}
    importer(tmp_path)(books.world.stripe, plain({**row, "date": "2091-02-20"}))

    assert (books.figures("2091-02"), books.sheets("2091-03")) == ({"elsewhere": 300, "net": 300, "processor": 300}, [])


def test_a_signed_month_never_changes_and_corrections_fall_in_the_open_one(books):
    world, order, unseen = books.world, books.order(), books.order()
    reference = world.refunded(order, 1000).operation_or_none.reference
    world.refunded(books.order(), 5)
    books.sandbox.refund_elsewhere(world.payment(unseen).reference, 200)
    books.at("2091-04-02 09:00")
    signed = books.sign("2091-03")

    books.import_report()
    books.sandbox.set_status(reference, "failed")
    books.read(order)
    configuring.update_shop(books.shop, actor=SET_UP, time_zone="Pacific/Auckland")

    assert [each.as_json() for each in books.sheets("2091-03")] == SignOff.objects.get().figures
    assert books.figures("2091-03") == {"ours": 1005, "net": 1005, "difference": None}
    assert (signed.actor, SignOff.objects.get().is_authentic()) == (world.finance.actor, True)
    (april,) = books.sheets("2091-04")
    assert (april.totals["elsewhere"], april.totals["returned"], april.totals["processor"]) == (200, -1000, 1205)
    assert (april.earlier_minor, april.difference_minor) == (5, 2000)
    assert causes(books, "2091-04") == [
        (5, "It evens out a difference of an earlier period."),
        (2000, "Only one side shows that it came back. Counting earlier periods too, it is out by €10.00."),
    ]


def test_the_database_refuses_to_change_a_signed_day(books):
    books.world.refunded(books.order(), 1000)
    books.at("2091-04-01 09:00")
    books.world.refunded(books.order(), 20)
    books.sign("2091-03")
    march, april = (Posting.objects.filter(day__month=month) for month in (3, 4))
    for change in (
        lambda: march.update(day=date(2091, 4, 1)),
        lambda: april.update(day=date(2091, 3, 31)),
        lambda: april.update(amount_minor=1),
        lambda: march.delete(),
        lambda: SignOff.objects.update(figures=[]),
        lambda: SignOff.objects.all().delete(),
    ):
        with pytest.raises(IntegrityError):
            change()


def test_only_finance_signs_and_only_what_was_shown_in_order_once(books):
    def refusal(period, **options):
        with pytest.raises(Refusal) as caught:
            books.sign(period, **options)
        return caught.value.code

    books.world.refunded(books.order(), 1000)
    assert refusal("2091-03") == "period_not_over"
    assert refusal("2091-03-01", by=books.world.supervisor) == "role_needed"
    with pytest.raises(Refusal, match="figures changed"):
        sign_off(member=books.world.finance, period=Period.parse("2091-03-01"), shown_digest="stale", note="Fine.")
    books.sign("2091-03-01")
    assert refusal("2091-03-01") == refusal("2091-02") == "already_signed"

    books.world.refunded(books.order(), 20)
    assert (books.figures("2091-03-01")["net"], books.figures("2091-03-02")["net"]) == (1000, 20)
    books.at("2091-05-01 09:00")
    assert refusal("2091-04") == "earlier_period_open"
    assert books.sign("2091-03").figures[0]["net_minor"] == 1020
    books.sign("2091-04", note="")


@pytest.mark.parametrize("seed", range(2))
def test_the_periods_add_up_to_the_ledgers_entries_whatever_happens(books, seed):
    chance, world, sandbox = random.Random(seed), books.world, books.sandbox
    orders = [books.order(10**6, "EUR"), books.order(10**6, "JPY")]
    opening, signed = Counter(), {}

    def refund(order):
        if fault := chance.choice([None, None, "pending", "reset_after_commit", "declined"]):
            world.arm(order, fault)
        world.refunded(order, chance.randrange(1, 900))

    def refund_elsewhere(order):
        sandbox.refund_elsewhere(world.payment(order).reference, chance.randrange(1, 900))

    def bank_changes_its_mind(order):
        books.date_refunds()
        if refunds := sandbox.refunds(world.payment(order).reference):
            sandbox.set_status(chance.choice(refunds).id, chance.choice(["failed", "failed", "succeeded", "pending"]))
        books.read(order)

    def shop_reports_a_total(order):
        payment = world.payment(order)
        opening[order.id] = max(opening[order.id], payment.paid_back_minor) + chance.randrange(500)
        payments = [card(payment.reference, 10**6) | {"refunded_minor": opening[order.id]}]
        world.order(10**6, order.currency, number=order.number, payments=payments)

    def pay_by_other_means(order):
        for owed in world.exceptions("still_owed")[:1]:
            about = {"remedy": "paid_otherwise", "note": "Transfer.", "reference": "TR-1"}
            exception_desk.record_remedy(exception_id=owed.id, member=world.supervisor, **about)

    def sign_a_day(order):
        day = (timezone.localdate(timezone=books.shop.zone) - timedelta(days=chance.randrange(2))).isoformat()
        for earlier in days_through(day):
            if earlier not in signed:
                signed[earlier] = books.sign(earlier).figures

    def days_through(last):
        first = date(2091, 3, 28)
        return [(first + timedelta(days=n)).isoformat() for n in range((date.fromisoformat(last) - first).days + 1)]

    books.at("2091-03-28 09:00")
    steps = [refund] * 4 + [refund_elsewhere, bank_changes_its_mind] * 2 + [shop_reports_a_total, pay_by_other_means]
    steps = [*steps, sign_a_day, books.read, lambda order: books.import_report()] * 3
    for step in chance.sample(steps, len(steps)):
        with suppress(Refusal):
            step(chance.choice(orders))
        books.date_refunds()
        books.clock.shift(timedelta(minutes=chance.randrange(400)))

    days = {day: books.sheets(day) for day in days_through(str(timezone.now().date() + timedelta(days=2)))}
    assert signed and all([each.as_json() for each in days[day]] == figures for day, figures in signed.items())
    for order in orders:
        entries = Entry.objects.filter(payment__order=order).aggregate(
            paid=Sum(F("refunded_minor") + F("elsewhere_minor") + F("excess_minor")), reserved=Sum("reserved_minor")
        )
        for periods in (days.values(), [books.sheets("2091-03"), books.sheets("2091-04")]):
            own = [[each for each in sheets if each.currency == order.currency] for sheets in periods]
            paid = [
                each.net_minor + each.totals[Figure.OPENING] + each.totals[Figure.OTHER_MEANS]
                for sheets in own
                for each in sheets
            ]
            assert sum(paid) == entries["paid"] > 0
            assert sum(each.totals[Figure.IN_FLIGHT] for each in own[-1]) == entries["reserved"]
            for each in (each for sheets in own for each in sheets):
                assert each.totals[Figure.PROCESSOR] - each.net_minor == each.earlier_minor + each.difference_minor


RAZORPAY_PAYMENT = "payment,pay_1,1200.00,INR,0,0,0,1200.00,20/02/2091 10:00:00,,order_1,rToken1,"
RAZORPAY_REFUND = "refund,rfnd_1,400.00,INR,0,0,400.00,0,01/03/2091 13:00:00,{},order_1,rToken1,ARN-1"


@pytest.fixture
def unlinked(books, tmp_path):
    """A Shopify order, and a way to import rows of its gateway's statement."""
    gateway = configuring.add_account(shop=books.shop, name="gateway", processor="manual", actor=SET_UP)
    order = paid_by(books.world, "#1", "manual", "rToken1", 120000, "INR")
    headings = f"{RAZORPAY.splitlines()[0]},arn"
    return order, lambda *rows: importer(tmp_path)(gateway, "\n".join([headings, *rows]))


@pytest.mark.parametrize("recorded_as", ["rfnd_1", "ARN-1"])
def test_a_hand_off_that_a_statement_confirms_is_no_difference(books, unlinked, recorded_as):
    order, bring = unlinked
    pay_by_hand(books.world, order, 40000, recorded_as)
    assert [each.account.name for each in books.sheets("2091-03")] == ["manual"]

    bring(RAZORPAY_PAYMENT, RAZORPAY_REFUND)
    assert books.figures("2091-03") == {"ours": 40000, "net": 40000, "processor": 40000}
    assert causes(books, "2091-03") == []


def test_a_refund_that_was_booked_before_its_order_was_linked_is_no_difference(books, unlinked):
    _, bring = unlinked
    for row in (RAZORPAY_REFUND, RAZORPAY_PAYMENT):
        bring(row)
        assert causes(books, "2091-03") == []
        assert [(each.account.name, each.net_minor) for each in books.sheets("2091-03") if each.net_minor] == [
            ("gateway", 40000)
        ]


@pytest.mark.parametrize(
    ("recorded_as", "where"), [("rfnd_1", "on the account “manual”"), ("ARN-1", "under the reference ARN-1")]
)
def test_a_signed_hand_off_stays_on_its_card(books, unlinked, recorded_as, where):
    order, bring = unlinked
    pay_by_hand(books.world, order, 40000, recorded_as)
    signed = books.sign("2091-03-01")
    bring(RAZORPAY_REFUND)

    assert [each.as_json() for each in books.sheets("2091-03-01")] == signed.figures
    assert causes(books, "2091-03-02") == [(40000, f"The books have it {where}.")]
    (late,) = (each for each in books.sheets("2091-03-02") if each.account.name == "gateway")
    assert (late.covered, late.differs, late.as_json()["difference_minor"]) == ([], True, 40000)
