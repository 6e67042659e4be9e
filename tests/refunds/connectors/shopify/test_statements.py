"""Shopify Payments' export has no ids, and must still find each refund that the desk knows."""

from django.utils import timezone

from ledger.models import OutsideRefund
from refunds.common.tables.options import Options
from refunds.finance.closing.figures import sheets_of
from refunds.finance.closing.periods import Period
from refunds.finance.closing.posting import post_what_is_new
from refunds.finance.statements.importing import import_statement
from tests.refunds.connectors.shopify.store import card
from tests.support.world import SET_UP


def test_the_export_counts_no_refund_a_second_time(shop, tmp_path):
    shop.refunded(order := shop.order())
    shop.sandbox.refund_in_admin(card(), 1500)
    shop.read_again(order)
    (path := tmp_path / "payouts.csv").write_bytes(shop.sandbox.settlement_report())

    report = import_statement(account=shop.account, path=path, actor=SET_UP, options=Options()).as_json()
    assert (shop.payment(order).refundable_minor, OutsideRefund.objects.count()) == (6500, 1)
    assert (report["missing"], report["to_look_at"]) == ([], [])


def test_other_tenders_and_credit_stand_apart_and_make_no_difference(shop, tmp_path):
    shop.set_policy(allows_store_credit=True)
    order = shop.order(tenders=[{"id": 1, "amount": 4000, "gateway": "paypal"}, {"id": 10010, "amount": 6000}])
    shop.sandbox.refund_in_admin(card(), 1000, as_credit=True)
    shop.sandbox.refund_in_admin("1001-1-paypal", 300)
    on_the_card = {"payment_id": order.payments.get(reference=card()).id, "by": shop.staff2}
    shop.refunded(order, 700)
    shop.refunded(order, 1000, **on_the_card)
    shop.refunded(order, 500, store_credit=True, **on_the_card)
    (path := tmp_path / "payouts.csv").write_bytes(shop.sandbox.settlement_report())

    report = import_statement(account=shop.account, path=path, actor=SET_UP, options=Options()).as_json()
    post_what_is_new(shop.shop)
    (sheet,) = sheets_of(shop.shop, Period.day_of(timezone.localdate(timezone=shop.shop.zone)))
    assert (report["missing"], report["to_look_at"], sheet.is_compared, sheet.differs) == ([], [], True, False)
    assert [sheet.totals[each] for each in ("processor", "ours", "other_tender", "store_credit")] == [
        1000,
        1000,
        1000,
        1500,
    ]
