"""PayPal. It remembers a key for weeks, but has no list of a capture's refunds, and its search is hours behind."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlsplit

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from ledger.core.terms import Terms
from ledger.errors import Invalid
from ledger.processors import contract, http
from ledger.processors.contract import DisputeReport, Outcome, ReadFailed, RefundReport, UnreadableRow, Verdict
from ledger.processors.parsing import text_at
from ledger.processors.paypal import amounts, events, lists, objects
from ledger.processors.paypal.api import DISPUTES_PATH, HOSTS, Api, object_in
from ledger.processors.paypal.setup import SEARCH, SETUP
from ledger.processors.setup import Permission

# The search and the Payments API may date one refund a little differently.
_SEARCH_MARGIN = timedelta(hours=1)


class PayPal(contract.Adapter):
    guarantees = contract.Guarantees(
        label="PayPal",
        can_send=True,
        can_look_up=True,
        account_list_lag=lists.SEARCH_LAG,
        resend_window=timedelta(days=29),  # It keeps a key for 45, and its earlier API promised only 30.
        quiet_period=timedelta(hours=72),  # No list of its own can show that a refund does not exist.
        usual_refund_period=timedelta(days=180),
        arrival_business_days=(3, 22),  # A card's issuer can take 30 days.
        requests_per_second=5,  # It has a limit, and does not publish it. One look-up is up to three requests.
    )
    units = amounts.UNITS
    setup = SETUP

    @cached_property
    def _api(self) -> Api:
        origin = self.credentials.base_url or f"https://{HOSTS[self.mode()][0]}"
        return Api(origin, self.credentials.key, self.timeout_seconds)

    def mode(self) -> str:
        SETUP.split_key(self.credentials.key)
        mode = SETUP.clean_options(self.credentials.options).get("mode", "test")
        host = (urlsplit(self.credentials.base_url).hostname or "").rstrip(".")
        if host.endswith(".paypal.com") and host not in HOSTS[mode]:
            raise Invalid("wrong_mode", _("That is not PayPal’s address for {mode} money."), mode=mode)
        return mode

    def check_key(self) -> None:
        for feature in SETUP.permissions:
            self._try(feature)

    def lacking_permissions(self) -> list[Permission]:
        lacking = []
        for feature in SETUP.permissions:
            try:
                self._try(feature)
            except contract.NotPermitted:
                lacking.append(feature)
        return lacking

    def build_request(self, terms: Terms) -> Any:
        # Without an amount, PayPal refunds all that is left. The invoice id is a second guard against paying twice.
        our_id, amount = str(terms.operation_id), amounts.to_money(terms.amount_minor, terms.currency)
        body = {"amount": amount, "invoice_id": our_id, "custom_id": our_id}
        return {"capture": terms.destination.payment_reference, "body": body}

    def send(self, request: Any, *, key: str) -> Outcome:
        if not (token := self._api.token.held()):
            return Outcome(Verdict.NOT_EXECUTED, code="no_token")
        path = f"/v2/payments/captures/{quote(request['capture'], safe='')}/refund"
        headers = {"Content-Type": "application/json", "PayPal-Request-Id": key, "Prefer": "return=representation"}
        try:
            reply = self._api.call("POST", path, token, headers, http.json_bytes(request["body"]))
        except http.NoReply as error:
            return Outcome.without_reply(error)
        outcome = self._proved_by(reply, request["capture"])
        return replace(outcome, http_status=reply.status, request_id=text_at(reply.headers, "paypal-debug-id")[:100])

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> list[contract.Hint]:
        events.verify(body, headers, self.credentials, mode=self.mode())
        return [events.read_event(body, mode=self.mode())]

    def payment(self, reference: str) -> contract.PaymentReport | None:
        capture = self._find("payments/captures", reference)
        with ReadFailed.if_unreadable():
            return None if capture is None else objects.read_capture(capture)

    def refund(self, reference: str) -> RefundReport | None:
        if (data := self._find("payments/refunds", reference)) is None:
            return None
        with ReadFailed.if_unreadable():
            capture = objects.capture_of(data) or self._capture_by_search(data)
            return objects.read_refund(data, capture=capture, mode=self.mode())

    def refunds(self, *, payment: str = "", since: datetime | None = None) -> Iterator[RefundReport]:
        with ReadFailed.if_unreadable():
            yield from self._refunds_of(payment) if payment else self._searched(since)

    def disputes(self, *, payment: str = "", since: datetime | None = None) -> Iterator[DisputeReport]:
        """The list shows neither a dispute's payment nor its outcome, so each is read by itself."""
        for reference in lists.dispute_ids(self._api, capture=payment, since=since):
            data = object_in(self._api.get(f"{DISPUTES_PATH}/{reference}"))
            try:
                reports = objects.read_dispute(data)
            except ValueError:
                self.skip(UnreadableRow(reference, ()), payment=payment)
                continue
            yield from (each for each in reports if not payment or payment in each.payment_references)

    def _proved_by(self, reply: http.Response, capture: str) -> Outcome:
        data = reply.json()
        if reply.status not in (200, 201):
            return objects.read_error(reply.status, data)
        try:
            refund = objects.read_refund(data, capture=objects.capture_of(data) or capture, mode=self.mode())
        except ValueError:
            return Outcome(Verdict.UNKNOWN, code="unreadable_reply")
        return Outcome(Verdict.ACCEPTED, refund)

    def _refunds_of(self, reference: str) -> list[RefundReport]:
        """From the capture's order. That may not show them all, so the capture's own status must agree."""
        if (capture := self._find("payments/captures", reference)) is None:
            raise ReadFailed("refunds_hidden")
        order = self._find("checkout/orders", text_at(capture, "supplementary_data", "related_ids", "order_id"))
        if order is None:
            raise ReadFailed("refunds_hidden" if text_at(capture, "id") else "unreadable_reply")
        try:
            rows = objects.refunds_in_order(order, reference)
            refunds = [objects.read_refund(row, capture=reference, mode=self.mode()) for row in rows]
        except ValueError:
            raise contract.RowUnreadable("unreadable_row") from None
        if not objects.explains(refunds, capture):
            refunds += self._left_out(capture, listed={each.reference for each in refunds})
        if not objects.explains(refunds, capture):
            raise ReadFailed("refund_not_listed")
        # Times are to the second, and within one the order lists the oldest first.
        return sorted(refunds, key=lambda each: each.made_at)[::-1]

    def _left_out(self, capture: Any, *, listed: set[str]) -> Iterator[RefundReport]:
        """The search says only which they are. How they stand is read afresh."""
        rows = lists.refund_rows(self._api, objects.time_at(capture, "create_time") - _SEARCH_MARGIN)
        named = {
            objects.id_at(row, "transaction_id") for row in rows if row.get("paypal_reference_id") == capture["id"]
        }
        for reference in sorted(named - listed):
            if data := self._find("payments/refunds", reference):
                yield objects.read_refund(data, capture=capture["id"], mode=self.mode())

    def _searched(self, since: datetime | None) -> Iterator[RefundReport]:
        seen: set[RefundReport] = set()
        for row in lists.refund_rows(self._api, since):
            try:
                report = objects.read_search_row(row, mode=self.mode())
            except ValueError:
                self.skip(UnreadableRow(text_at(row, "transaction_id"), ()), payment="")
                continue
            if report not in seen:
                seen.add(report)
                yield report

    def _capture_by_search(self, refund: Any) -> str:
        made_at, reference = objects.time_at(refund, "create_time"), objects.id_at(refund, "id")
        rows = lists.refund_rows(
            self._api, made_at - _SEARCH_MARGIN, made_at + _SEARCH_MARGIN, transaction_id=reference
        )
        for row in rows:
            if row["transaction_id"] == reference:
                return objects.id_at(row, "paypal_reference_id")
        raise ReadFailed("refund_not_listed")

    def _find(self, collection: str, reference: str) -> Any:
        return self._api.find(f"/v2/{collection}/{reference}") if objects.is_id(reference) else None

    def _try(self, feature: Permission) -> None:
        since = datetime.now(UTC) - _SEARCH_MARGIN
        next(
            lists.refund_rows(self._api, since) if feature == SEARCH else lists.dispute_ids(self._api, since=since),
            None,
        )
