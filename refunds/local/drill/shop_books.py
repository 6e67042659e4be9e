"""The drill's WooCommerce shop, and the judging of its books: each refund stands there once, or is before a person."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from refunds.local.drill.evidence import Record, Standing
from refunds.local.drill.judge import Harm, Judgement, Offence, operation_id_of
from refunds.local.drill.plan import UNITS_BOUGHT, Transaction
from refunds.local.drill.scenarios import HAND_OFFS, PACE, Situation
from refunds.sandbox.client import Refund
from refunds.sandbox.server.woocommerce import records
from refunds.sandbox.server.woocommerce.troubles import OF_A_ROW, ShopFault
from refunds.sandbox.shop_client import ShopClient

# It pays at Stripe like the other, but has no plugin that books refunds, so the desk keeps its books.
_PLAIN_GATEWAY = "terminal"
OPTIONS = {"gateways": f"{_PLAIN_GATEWAY}=stripe", "bookkeepers": f"{_PLAIN_GATEWAY}=desk"}
_TWO_DAYS_SECONDS = 2 * 24 * 3600 / PACE.speed_up
_SECONDS = {ShopFault.PLUGIN_EVENT_LATE: _TWO_DAYS_SECONDS, ShopFault.SHOP_DOWN: 15, ShopFault.ROW_MADE_LATE: 15}
_ROWS_WANTED = {"succeeded": (1,), "pending": (0, 1)}


def sell(shop: ShopClient, deal: Transaction) -> None:
    total = Decimal(deal.captured_minor).scaleb(0 if deal.currency in records.NO_DECIMALS else -2)
    tax = round(total / 6, 6)
    lamps = {"id": 1, "name": "Lamp", "quantity": UNITS_BOUGHT, "total": str(total - tax), "taxes": {1: str(tax)}}
    order = {"id": deal.number, "currency": deal.currency, "customer_id": deal.number, "items": [lamps]}
    shop.put_orders(order | {"gateway": _gateway(deal), "transaction_id": deal.payment}, is_announced=False)
    if isinstance(deal.scenario, ShopFault):
        shop.arm(deal.number, deal.scenario, _SECONDS.get(deal.scenario, 5))


def judge_the_shop(
    judgement: Judgement,
    played: Sequence[Record],
    refunds: Iterable[Refund],
    orders: Iterable[records.Record],
    standings: Mapping[str, Standing],
) -> None:
    """Adds to the judgement. The stand-in knows which refund each row was made for."""
    rows = Counter(row.stands_for for order in orders for row in order.rows)
    by_hand = {refund_id: key for each in played for ask in each.asks for refund_id, key in ask.paid_by_hand.items()}
    by_operation = {by_hand.get(refund.id) or operation_id_of(refund): refund for refund in refunds}
    for record in played:
        payment = record.transaction.payment
        for operation_id in (each for ask in record.asks for each in ask.proposed):
            standing, refund = standings.get(operation_id, Standing()), by_operation.get(operation_id)
            shown = rows[operation_id] + (rows[refund.id] if refund else 0)
            if standing.has_shop_task:
                judgement.with_a_person.add(payment)
            elif detail := _what_differs(shown, refund, standing, record):
                judgement.offences.append(Offence(Harm.MISBOOKED, payment, detail))


def _what_differs(shown: int, refund: Refund | None, standing: Standing, record: Record) -> str:
    status = refund.status if refund else "never made"
    is_unconfirmed = standing.state == "unknown" and standing.has_open_exception
    if shown not in _ROWS_WANTED.get(status, (0,)) and not (is_unconfirmed and not shown):
        return f"the shop has {shown} rows for a refund that is {status}"
    if standing.elsewhere_minor and not (record.made_elsewhere or record.only_in_the_shop_minor):
        return f"the desk counts {standing.elsewhere_minor} as refunded by others, and nobody else refunded"
    return ""


def _gateway(deal: Transaction) -> str:
    """A fault at the processor meets both bookkeepers, each with and without its webhooks."""
    if isinstance(deal.scenario, ShopFault) and deal.scenario is not ShopFault.SHOP_DOWN:
        return _PLAIN_GATEWAY if deal.scenario in OF_A_ROW else "stripe"
    if deal.scenario in (*HAND_OFFS, Situation.REFUNDED_IN_SHOP):
        return "stripe"  # Only a plugin books what a person pays, or pays from the shop's own button.
    return "stripe" if deal.occurrence // 2 % 2 else _PLAIN_GATEWAY
