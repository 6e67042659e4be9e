import pytest
from django.utils import timezone

from ledger.models import Entry
from ledger.settlement import lookups
from refunds.finance.closing.figures import digest_of, sheets_of
from refunds.finance.closing.models import Posting
from refunds.finance.closing.periods import Period
from refunds.finance.closing.posting import post_what_is_new
from refunds.finance.closing.signing_off import sign_off
from refunds.finance.statements.models import Row, Statement
from refunds.finance.statements.owed import owed_by_the_shop
from refunds.finance.statements.rematching import match_waiting_rows
from refunds.finance.statements.reversing import reverse_import
from tests.refunds.finance.statements import files
from tests.refunds.finance.statements.files import debit, paid_by, plain
from tests.refunds.finance.statements.test_importing import left, stripe_orders
from tests.support.console import check_page
from tests.support.money_scenes import refused


@pytest.mark.parametrize("dry_run", [True, False])
def test_another_processors_layout_is_refused(world, bring, dry_run):
    with refused("wrong_account") as caught:
        bring(world.stripe, files.RAZORPAY, dry_run=dry_run)
    assert "Razorpay’s settlement report" in caught.value.message


def test_a_file_whose_payments_are_all_on_another_account_is_refused_with_its_name(world, bring):
    stripe_orders(world)
    ours = plain(debit(world.operation(world.refunded(world.order(), 2000))))
    for text in (files.STRIPE, ours, plain({"reference": "R1", "amount": "5.00", "order": "A"})):
        with refused("wrong_account") as caught:
            bring(world.manual, text)
        assert "Choose “stripe”" in caught.value.message
    assert not Row.objects.exists()


def test_rows_that_another_account_has_are_refused(world, gateway, bring):
    bring(gateway, files.ADYEN)
    with refused("wrong_account"):
        bring(world.manual, files.ADYEN + "\n")


def reverse(world, report):
    reverse_import(statement=Statement.objects.get(pk=report["statement"]), member=world.finance)


def today(world):
    day = timezone.localdate(timezone=world.shop.zone)
    post_what_is_new(world.shop)
    return Period(day, day)


def differences(world):
    return {each.account.name: each.difference_minor for each in sheets_of(world.shop, today(world)) if each.differs}


def row(reference, amount, **more):
    return {"reference": reference, "amount": amount, "payment_reference": "TX-1", **more}


def test_a_reversal_takes_back_by_new_entries_what_only_that_import_had_booked(world, gateway, bring):
    order = paid_by(world, "1", "manual", "TX-1", 5000, "USD")
    shared, stranger = row("R1", "5.00"), row("R9", "9.00", payment_reference="TX-9")
    bring(gateway, plain(shared))
    mistake = bring(gateway, plain(shared, row("R2", "15.00"), row("D1", "7.00", type="dispute"), stranger))
    assert (left(world, [order]), differences(world)) == ([2300], {"gateway": 900})
    before = list(Entry.objects.values()), list(Posting.objects.order_by("id").values_list("amount_minor"))

    reverse(world, mistake)
    match_waiting_rows(world.shop)
    assert (left(world, [order]), differences(world), world.exceptions()) == ([4500], {}, [])
    assert (owed_by_the_shop(world.shop), world.payment(order).has_open_dispute) == ([], False)
    assert list(Entry.objects.values())[: len(before[0])] == before[0]
    assert list(Posting.objects.order_by("id").values_list("amount_minor"))[: len(before[1])] == before[1]


def test_a_reversed_file_can_be_imported_again(world, gateway, bring):
    order = paid_by(world, "1", "manual", "TX-1", 5000, "USD")
    text = plain(row("R2", "15.00"), row("D1", "7.00", type="dispute"))
    for _ in range(2):
        reverse(world, bring(gateway, text))
        assert left(world, [order]) == [5000]
    bring(world.manual, text)

    assert (left(world, [order]), differences(world)) == ([2800], {})


def test_what_a_reversed_file_had_freed_is_held_again(world, bring):
    order = paid_by(world, "1", "manual", "TX-1", 5000, "USD")
    bring(world.manual, plain(row("R1", "15.00"), row("D1", "7.00", type="dispute")))
    mistake = bring(
        world.manual, plain(row("R1", "15.00", type="refund_failure"), row("D1", "7.00", type="dispute_reversal"))
    )
    assert left(world, [order]) == [5000]

    reverse(world, mistake)
    assert (left(world, [order]), differences(world)) == ([2800], {})


def test_a_refund_that_the_processor_had_reported_outlasts_the_reversal(world, bring):
    order = world.order()
    payment = world.payment(order)
    world.sandbox.add_payment(payment.reference, 10000, "usd")
    world.sandbox.refund_elsewhere(payment.reference, 1500)
    lookups.read_payment(payment)
    reverse(
        world,
        bring(
            world.stripe,
            plain(row(payment.outside_refunds.get().reference, "15.00", payment_reference=payment.reference)),
        ),
    )

    assert left(world, [order]) == [8500]


def test_a_reversal_is_for_finance_and_ends_with_the_sign_off(world, bring):
    report = bring(world.manual, plain(row("R1", "5.00")))
    with refused("role_needed"):
        reverse_import(statement=Statement.objects.get(), member=world.supervisor)
    period = today(world)
    sign_off(member=world.finance, period=period, shown_digest=digest_of(sheets_of(world.shop, period)), note="Seen")

    with refused("already_signed"):
        reverse(world, report)


def test_an_import_is_reversed_from_its_page(world, bring, page_for):
    order = paid_by(world, "1", "manual", "TX-1", 5000, "USD")
    report = bring(world.manual, plain(row("R1", "15.00"), row("R2", "1.00", type="goodwill")))
    page = page_for(world.finance, f"/books/statements/{report['statement']}/")
    check_page(page, "statement-to-reverse")
    page.get_by_role("link", name="Reverse the import").click()
    page.get_by_text("Takes 2 rows").wait_for()
    check_page(page, "reverse-import")
    page.get_by_role("button", name="Reverse the import").click()
    page.get_by_text("reversed this import on").wait_for()
    check_page(page, "reversed-import")

    assert left(world, [order]) == [5000]
