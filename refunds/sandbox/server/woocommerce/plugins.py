"""The gateways' plugins. Each pays when the shop asks it to, and books the refunds that its processor tells it of."""

import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from refunds.sandbox.server.books import NotFound, Refund
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.woocommerce.records import Record, Row
from refunds.sandbox.server.woocommerce.refunding import Asked, NotMade, make_row
from refunds.sandbox.server.woocommerce.shop import Shop
from refunds.sandbox.server.woocommerce.troubles import OF_AN_EVENT, ShopFault

# By how a gateway's id starts, its processor. Any other gateway can neither pay nor hear of a refund.
PROCESSORS = {"stripe": "stripe", "ppcp": "paypal"}
_REFUNDED, _FAILED = ("charge.refunded", "PAYMENT.CAPTURE.REFUNDED"), "refund.failed"
_STRIPES_REASON = "Refunded via Stripe Dashboard"


class Plugins:
    def __init__(self, shop: Shop, processors: Mapping[str, Processor]) -> None:
        self._shop = shop
        self._processors = {name: each for name, each in processors.items() if name in PROCESSORS.values()}

    def pay(self, record: Record, row: Row) -> None:
        """With no idempotency key."""
        if (processor := self._processor_of(record)) is None:
            raise NotMade("The payment gateway for this order does not support automatic refunds.")
        with processor.store.transaction():
            amount = int(row.amount.scaleb(record.order.decimals))
            refund = processor.refund_elsewhere(record.order.payment, amount, {}, None, None)
        row.stands_for = processor.dialect.refund_prefix + refund.token
        if processor.dialect.name == "stripe":
            self._note_at_stripe(record, row)
        else:
            record.order.meta.setdefault("_ppcp_refunds", []).append(row.stands_for)

    def listen(self) -> None:
        """Queue the events that the processors have had since the last call."""
        for name, processor in self._processors.items():
            # By its token too, since a processor that is reset numbers its events afresh.
            last = "COALESCE((SELECT seq FROM events WHERE seq = ? AND token = ?), 0)"
            heard = self._shop.setting(f"heard:{name}") or [0, ""]
            events = processor.store.run(f"SELECT * FROM events WHERE seq > {last} ORDER BY seq", *heard).fetchall()
            for event in events:
                if event["name"] in (*_REFUNDED, _FAILED):
                    for record in self._shop.where("payment = ?", event["payment"]):
                        self._queue(record, event)
            if events:
                self._shop.keep(f"heard:{name}", [events[-1]["seq"], events[-1]["token"]])

    def hear(self, order_id: int, event: str, token: str, copies: int) -> None:
        record = self._shop.get(order_id)
        processor = self._processor_of(record)
        assert processor is not None
        with suppress(NotFound):  # The processor was reset meanwhile.
            refund = processor.books.refund(token)
            if event == _FAILED:
                self._undo_at_stripe(record, refund)
            elif processor.dialect.name == "paypal":
                self._book_from_paypal(record, refund)
            else:
                newest = (
                    refund if self._shop.switches.events_carry_refunds else processor.books.refunds(refund.payment)[-1]
                )
                self._book_from_stripe(record, newest, copies)

    def _queue(self, record: Record, event: sqlite3.Row) -> None:
        shop, order_id = self._shop, record.order.id
        is_down, seconds = shop.fire(order_id, [ShopFault.SHOP_DOWN])
        if is_down:
            record.down_until = time.time() + seconds
            shop.save(record)
        if self._processor_of(record) is None:
            return
        fault, seconds = shop.fire(order_id, OF_AN_EVENT if event["name"] in _REFUNDED else ())
        # A processor goes on trying until the shop is back.
        soon = max(shop.switches.event_seconds, record.down_until - time.time())
        delays = {
            ShopFault.PLUGIN_EVENT_LATE: [soon + seconds],
            ShopFault.PLUGIN_EVENT_REPEATED: [soon, soon + seconds],
            ShopFault.PLUGIN_EVENT_LOST: [],
        }
        copies = 2 if fault is ShopFault.PLUGIN_BOOKS_TWICE else 1
        for delay in delays.get(fault, [soon]) if fault else [soon]:
            shop.put_off(delay, order_id=order_id, event=event["name"], token=event["subject"], copies=copies)

    def _book_from_stripe(self, record: Record, refund: Refund, copies: int) -> None:
        """It looks at neither the refund's metadata nor the order's rows."""
        if time.time() < record.locked_until:
            return
        if record.order.meta.get("_stripe_refund_id") == f"re_{refund.token}":
            record.locked_until = time.time() + self._shop.switches.lock_seconds  # This exit leaves the lock on.
            self._shop.save(record)
            return
        for _copy in range(copies):
            with suppress(NotMade):
                self._note_at_stripe(record, self._book(record, refund, f"re_{refund.token}", _STRIPES_REASON))

    def _undo_at_stripe(self, record: Record, refund: Refund) -> None:
        if record.order.meta.get("_stripe_refund_id") == f"re_{refund.token}" and record.rows:
            record.rows.pop()  # The newest, whoever made it.
            price = _price(record, _amount(record, refund))
            self._shop.add_note(
                record, f"Refund failed for {price} &#8211; Refund ID: re_{refund.token} &#8211; Reason: declined"
            )
            self._shop.touch(record)

    def _book_from_paypal(self, record: Record, refund: Refund) -> None:
        """It takes the refund's custom_id for the order's number, and finds no such order."""
        known = record.order.meta.get("_ppcp_refunds", [])
        has_custom_id = refund.metadata or refund.reference
        if refund.token in known or (has_custom_id and not self._shop.switches.paypal_plugin_books_all):
            return
        with suppress(NotMade):
            self._book(record, refund, refund.token, "")
            record.order.transaction_id, record.order.meta["_ppcp_refunds"] = refund.token, [*known, refund.token]
            self._shop.add_note(record, f"PayPal transaction ID: {refund.token}")

    def _book(self, record: Record, refund: Refund, refund_id: str, reason: str) -> Row:
        asked = Asked(amount=_amount(record, refund), reason=reason, api_refund=False, api_restock=False)
        return make_row(self._shop, record, asked, stands_for=refund_id)

    def _note_at_stripe(self, record: Record, row: Row) -> None:
        record.order.meta["_stripe_refund_id"] = row.stands_for
        said = f"Refunded {_price(record, row.amount)} &#8211; Refund ID: {row.stands_for} &#8211; Reason: {row.reason}"
        self._shop.add_note(record, said)

    def _processor_of(self, record: Record) -> Processor | None:
        names = (name for start, name in PROCESSORS.items() if record.order.gateway.startswith(start))
        return self._processors.get(next(names, ""))


def _amount(record: Record, refund: Refund) -> Decimal:
    return Decimal(refund.amount).scaleb(-record.order.decimals)


def _price(record: Record, amount: Decimal) -> str:
    symbol = '<span class="woocommerce-Price-currencySymbol">&#036;</span>'
    return f'<span class="woocommerce-Price-amount amount">{symbol}{amount:,.{record.order.decimals}f}</span>'
