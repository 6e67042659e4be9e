"""Paying through Shopify, with `refundCreate`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from ledger.core.states import DisputeStatus, Verdict
from ledger.core.terms import Terms
from ledger.errors import Invalid
from ledger.processors import contract, http
from ledger.processors.contract import DisputeReport, Outcome, ReadFailed, RefundReport
from ledger.processors.parsing import text_at, value_at
from ledger.processors.setup import Permission
from refunds.connectors.shopify import events, money, queries, refund_input
from refunds.connectors.shopify.api import AdminApi, Key
from refunds.connectors.shopify.money import Parent, gid, id_of
from refunds.connectors.shopify.orders import Orders, changed_since
from refunds.connectors.shopify.probe import Probe
from refunds.connectors.shopify.setup import SETUP, TOPICS

# Given before the request is looked at. They say nothing of an earlier attempt.
_TURNED_AWAY_STATUSES = (401, 403, 429)
_TURNED_AWAY_CODES = {"THROTTLED", "ACCESS_DENIED"}

Report = TypeVar("Report", RefundReport, DisputeReport)


class Shopify(contract.Adapter):
    guarantees = contract.Guarantees(
        label="Shopify",
        can_send=True,
        can_look_up=True,
        resend_window=timedelta(hours=23),  # It keeps a key for 24.
        quiet_period=timedelta(hours=24),
        arrival_business_days=(5, 10),
        # It counts the cost of queries, not their number. At the smallest plan's rate, this many just fit.
        requests_per_second=4,
        gives_store_credit=True,
    )
    setup = SETUP
    sales_reader = Orders

    @cached_property
    def api(self) -> AdminApi:
        store = SETUP.clean_options(self.credentials.options)["store"]
        return AdminApi(self.credentials.base_url or f"https://{store}", self._key(), self.timeout_seconds)

    @classmethod
    def is_on_statements(cls, payment_reference: str) -> bool:
        parent = Parent.named(payment_reference)
        return parent is None or parent.gateway == money.OWN_GATEWAY

    @classmethod
    def passes_through_a_bank(cls, payment_reference: str) -> bool:
        parent = Parent.named(payment_reference)
        return parent is None or not (parent.gateway == "gift_card" or money.is_store_credit(parent.gateway))

    def is_short_of_budget(self) -> bool:
        return self.api.is_short()

    def mode(self) -> str:
        self._key()
        return SETUP.clean_options(self.credentials.options)["mode"]

    def own_webhook_secret(self) -> str:
        return self._key().client_secret

    def check_key(self) -> None:
        self.api.read(queries.SCOPES)

    def lacking_permissions(self) -> list[Permission]:
        reply = self.api.read(queries.SCOPES)
        with ReadFailed.if_unreadable():
            granted = money.scopes_in(reply)
        return [each for each in SETUP.permissions if each.name not in granted]

    def subscribe(self, url: str) -> None:
        reply = self.api.read(queries.SUBSCRIPTIONS)
        with ReadFailed.if_unreadable():
            present = {each["topic"] for each in reply["webhookSubscriptions"]["nodes"] if each["uri"] == url}
            for topic in {each.upper().replace("/", "_") for each in TOPICS} - present:
                fields = {"includeFields": events.FIELDS_OF_AN_ORDER} if topic.startswith("ORDERS_") else {}
                made = self.api.read(queries.SUBSCRIBE, topic=topic, subscription={"uri": url, **fields})
                if made["webhookSubscriptionCreate"]["userErrors"]:
                    raise ReadFailed("address_refused")

    def payment_to_probe(self, named: str) -> str:
        """Shopify's admin shows an order's name, and no transaction's id."""
        sale = Orders(self, lambda: None).sale(named)
        order = sale and self._money_of(sale.reference)
        with ReadFailed.if_unreadable():
            tenders = money.tenders_of(order) if order else {}
            return money.largest(tenders, order["presentmentCurrencyCode"]) if order and tenders else named

    def probe_further(self, paid: Terms) -> list[contract.Check]:
        return Probe(self, self.api, paid).checks()

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> list[contract.Hint]:
        return events.hints_in(body, headers, self.credentials.webhook_secrets, self.mode())

    def build_request(self, terms: Terms) -> Any:
        """With its document and version, so that a resend after an upgrade is still the same request."""
        parent = Parent.named(terms.destination.payment_reference)
        if parent is None:
            raise Invalid("invalid_reference", _("That is not a payment of an order that was read from Shopify."))
        refund = refund_input.for_terms(terms, parent)
        return {"version": queries.VERSION, "query": queries.PAY, "input": refund, "payment": parent.reference}

    def send(self, request: Any, *, key: str) -> Outcome:
        if not (token := self.api.held_token):
            return Outcome(Verdict.NOT_EXECUTED, code="no_token")
        body = {"query": request["query"], "variables": {"input": request["input"], "key": key}}
        try:
            reply = self.api.post(body, token, version=request["version"])
        except http.NoReply as error:
            return Outcome.without_reply(error)
        outcome = Outcome(Verdict.UNKNOWN, http_status=reply.status, request_id=text_at(reply.headers, "x-request-id"))
        if reply.status != 200:
            verdict = Verdict.NOT_EXECUTED if reply.status in _TURNED_AWAY_STATUSES else Verdict.UNKNOWN
            return replace(outcome, verdict=verdict, code=f"http_{reply.status}")
        try:
            return replace(outcome, **self._proved_by(reply.json(), request))
        except contract.UNREADABLE:
            return replace(outcome, code="unreadable_reply")

    def payment(self, reference: str) -> contract.PaymentReport | None:
        parent = Parent.named(reference)
        if parent is None or (order := self._money_of(parent.order)) is None:
            return None
        with ReadFailed.if_unreadable():
            tender, currency = money.tenders_of(order).get(reference), order["presentmentCurrencyCode"]
            if tender is None or tender["manualPaymentGateway"]:
                return None
            return contract.PaymentReport((reference,), currency, money.minor(tender["amountSet"], currency))

    def refund(self, reference: str) -> RefundReport | None:
        if not (reference.isascii() and reference.isdecimal()):
            return None
        reply = self.api.read(queries.ORDER_OF_TRANSACTION, id=gid("OrderTransaction", reference))
        with ReadFailed.if_unreadable():
            order = reply["node"] and self._money_of(id_of(reply["node"]["order"]))
            return (
                next((each for each in money.refunds_of(order) if each.reference == reference), None) if order else None
            )

    def refunds(self, *, payment: str = "", since: datetime | None = None) -> Iterator[RefundReport]:
        for report in self._reports("refunds", lambda order: money.refunds_of(order)[::-1], payment, since):
            if since is None or report.made_at >= since.replace(microsecond=0):
                yield report

    def disputes(self, *, payment: str = "", since: datetime | None = None) -> Iterator[DisputeReport]:
        return self._reports("disputes", self.disputes_of, payment, since)

    def disputes_of(self, order: Any) -> list[DisputeReport]:
        """Shopify says which order is disputed, not which tender. Only its own gateway's disputes are shown."""
        tenders, reports = money.tenders_of(order), []
        cards = {name: each for name, each in tenders.items() if each["gateway"] == money.OWN_GATEWAY} or tenders
        for each in order["disputes"]:
            amount = self.api.read(queries.DISPUTE, id=gid("ShopifyPaymentsDispute", id_of(each)))["dispute"]["amount"]
            currency, payment = amount["currencyCode"], money.largest(cards, order["presentmentCurrencyCode"])
            status = money.dispute_status(each)
            is_inquiry = each["initiatedAs"] == "INQUIRY" and status == DisputeStatus.WON
            about = (money.minor(amount, currency), currency, status, is_inquiry)
            reports.append(DisputeReport(id_of(each), (payment,), *about))
        return reports

    def is_for_us(self, order: Any) -> bool:
        """A hidden order looks absent, so that is no answer. Nor may a test account ever touch real money."""
        if order is None:
            raise ReadFailed("order_hidden")
        with ReadFailed.if_unreadable():
            return money.mode_of(order) == self.mode()

    def _key(self) -> Key:
        key = Key(*[*SETUP.split_key(self.credentials.key), "", ""][:3])
        if bool(key.token) == bool(key.client_id and key.client_secret) or bool(key.client_id) != bool(
            key.client_secret
        ):
            raise Invalid("invalid_key", _("Give the app’s client ID and client secret, or else an access token."))
        return key

    def _money_of(self, order_id: str) -> Any:
        """None for an order of the other mode."""
        order = self.api.read(queries.MONEY, id=gid("Order", order_id)).get("order")
        return order if self.is_for_us(order) else None

    def _reports(
        self, kind: str, take_apart: Callable[[Any], list[Report]], payment: str, since: datetime | None
    ) -> Iterator[Report]:
        parent = Parent.named(payment)
        if payment and parent is None:
            return
        for order_id in [parent.order] if parent else self._orders_with(kind, since):
            if (order := self._money_of(order_id)) is None:
                continue
            try:
                reports = take_apart(order)
            except contract.UNREADABLE:
                self.skip(contract.UnreadableRow(f"order {order_id}", ()), payment=payment)
                continue
            yield from (each for each in reports if not payment or payment in each.payment_references)

    def _orders_with(self, kind: str, since: datetime | None) -> Iterator[str]:
        """Shopify has no list of a store's refunds."""
        after = None
        while True:
            self.api.leave_room_for_refunds()
            reply = self.api.read(queries.ORDERS, search=changed_since(since) if since else "", after=after)
            with ReadFailed.if_unreadable():
                listed = [id_of(each["node"]) for each in reply["orders"]["edges"] if each["node"][kind]]
                has_more, after = (reply["orders"]["pageInfo"][name] for name in ("hasNextPage", "endCursor"))
            for order_id in listed:
                self.api.leave_room_for_refunds()
                yield order_id
            if not has_more:
                return

    def _proved_by(self, reply: Any, request: Any) -> dict[str, Any]:
        """Shopify's errors have no codes, and their words are not documented. So none is taken for a refusal."""
        if "data" not in reply and (codes := {text_at(each, "extensions", "code") for each in reply["errors"]}):
            verdict = Verdict.NOT_EXECUTED if codes <= _TURNED_AWAY_CODES else Verdict.UNKNOWN
            return {"verdict": verdict, "code": min(codes).lower()[:100] or "query_failed"}
        if refund := value_at(reply, "data", "refundCreate", "refund"):
            return self._proved_by_refund(refund, request)
        denials = [(text_at(each, "extensions", "code"), each.get("path")) for each in reply.get("errors", ())]
        if denials == [("ACCESS_DENIED", ["refundCreate"])]:
            return {"verdict": Verdict.NOT_EXECUTED, "code": "access_denied"}
        problems = reply["data"]["refundCreate"]["userErrors"]
        words = " ".join(each["message"] for each in problems)
        if "currently in progress" in words:
            return {"code": "in_progress"}
        if "different operation parameters" in words:
            return {"code": "parameter_mismatch", "bars_resend": True}
        # It found fault with the input, so the same bytes would only meet the same answer.
        return {"code": "not_processed", "bars_resend": any(each["field"] for each in problems)}

    def _proved_by_refund(self, refund: Any, request: Any) -> dict[str, Any]:
        asked, transactions = request["input"], money.whole(refund["transactions"])
        order = id_of({"id": asked["orderId"]})
        parents = [parent for each in transactions if (parent := each["parentTransaction"])]
        tenders = {Parent(order, id_of(each), each["gateway"]).reference: each for each in parents}
        if "refundMethods" in asked:
            tenders.setdefault(request["payment"], {"id": ""})
        reports = money.refunds_in(refund, tenders, asked["currency"], self.mode()) if tenders else []
        if len(reports) != 1:
            return {"code": "no_single_transaction", "already_made": True}
        return {"verdict": Verdict.ACCEPTED, "refund": reports[0]}
