"""Seeing on a test order what Shopify's documents leave open. Each check quotes Shopify's own words."""

from dataclasses import replace
from typing import Any
from uuid import uuid4

from django.utils.translation import gettext as _

from ledger.core.terms import Restock, ShopLine, ShopTerms, Terms
from ledger.processors import http
from ledger.processors.contract import Adapter, Check, ReadFailed
from ledger.processors.parsing import text_at, value_at
from ledger.processors.shops import ShopOrder
from refunds.connectors.shopify.api import AdminApi
from refunds.connectors.shopify.money import Parent, is_store_credit
from refunds.connectors.shopify.orders import Orders


class Probe:
    def __init__(self, shopify: Adapter, api: AdminApi, paid: Terms) -> None:
        self._shopify, self._api, self._paid = shopify, api, paid

    def checks(self) -> list[Check]:
        parent = Parent.named(self._paid.destination.payment_reference)
        assert parent is not None
        try:
            order = Orders(self._shopify, lambda: None).order(parent.order)
            assert order is not None
            units = [line.id for line in order.facts.lines.values() for _unit in range(min(line.refundable, 2))]
            about_money = [self._changed_request(), self._excessive_amount(order), self._store_credit()]
            about_units = (
                [self._without_money(units[0]), self._deduction(units[1])] if len(units) > 1 else [_few_units()]
            )
        except (ReadFailed, http.NoReply):
            return [Check("further", None, _("Shopify stopped answering before the further checks were done."))]
        return [*about_money, *about_units, _failed_units(), _older_orders(order), _address(order)]

    def _changed_request(self) -> Check:
        refund, words = self._ask(replace(self._paid, amount_minor=self._paid.amount_minor * 2))
        if refund:
            return Check("changed", None, _("A used key with another amount was answered with a refund."))
        sentence = _("A used key with another amount was refused: “{words}”").format(words=words)
        return Check("changed", "different operation parameters" in words or None, sentence)

    def _excessive_amount(self, order: ShopOrder) -> Check:
        too_much = sum(each.captured_minor for each in order.data.payments) + self._paid.amount_minor
        refund, words = self._ask(replace(self._paid, amount_minor=too_much, operation_id=uuid4()))
        if refund:
            return Check("excess", False, _("Shopify refunded more than was paid. Only the desk’s own limit holds."))
        return Check("excess", True, _("More than was paid was refused: “{words}”").format(words=words))

    def _store_credit(self) -> Check:
        as_credit = replace(self._paid.destination, is_store_credit=True)
        refund, words = self._ask(replace(self._paid, destination=as_credit, operation_id=uuid4()))
        if not refund:
            return Check("credit", None, _("Store credit was refused: “{words}”").format(words=words))
        gateways = [text_at(each, "gateway") for each in value_at(refund, "transactions", "nodes") or ()]
        if gateways and all(map(is_store_credit, gateways)):
            return Check("credit", True, _("Store credit was given, and the desk can tell it from money."))
        sentence = _("The desk cannot tell store credit from money here (gateway “{names}”). Do not allow it.")
        return Check("credit", False, sentence.format(names=", ".join(gateways)[:100]))

    def _without_money(self, line_id: str) -> Check:
        refund, words = self._ask(self._for_a_unit(line_id), transactions=[], discrepancyReason="OTHER")
        if not refund:
            return Check("no_money", True, _("Items with no transaction were refused: “{words}”").format(words=words))
        if value_at(refund, "transactions", "nodes"):
            return Check("no_money", False, _("Items with no transaction were paid for all the same."))
        return Check("no_money", True, _("Items with no transaction were marked as refunded, and nothing was paid."))

    def _deduction(self, line_id: str) -> Check:
        refund, words = self._ask(self._for_a_unit(line_id), notify=True)
        if not refund:
            sentence = _("An item with a deduction was refused: “{words}” Refund an amount instead in such cases.")
            return Check("deduction", False, sentence.format(words=words))
        sentence = _(
            "An item was refunded with a deduction. Shopify has emailed the order’s address: see whether that shows "
            "the note “Refund Desk”."
        )
        return Check("deduction", True, sentence)

    def _for_a_unit(self, line_id: str) -> Terms:
        in_shop = ShopTerms(carries_goods=True, lines=(ShopLine(line_id, 1, Restock.NONE),))
        return replace(self._paid, in_shop=in_shop, operation_id=uuid4())

    def _ask(self, terms: Terms, **changes: Any) -> tuple[Any, str]:
        """The refund, if one was made, and the words of any error. `send` keeps none, as they may name a customer."""
        api, request = self._api, self._shopify.build_request(terms)
        api.leave_room_for_refunds()
        variables = {"input": request["input"] | changes, "key": str(terms.operation_id)}
        reply = api.post({"query": request["query"], "variables": variables}, api.held_token).json()
        answer = value_at(reply, "data", "refundCreate")
        if not answer:
            raise ReadFailed("query_failed")
        return answer.get("refund"), " ".join(text_at(each, "message") for each in answer.get("userErrors", ()))[:300]


def _few_units() -> Check:
    return Check("units", None, _("The order has fewer than two items left, so refunds of items were not tried."))


def _failed_units() -> Check:
    sentence = _("A test refund cannot be made to fail, so it is not known whether its items would come free again.")
    return Check("failed_units", None, sentence)


def _older_orders(order: ShopOrder) -> Check:
    if order.facts.payable_until:
        return Check("older_orders", None, _("The app lacks read_all_orders, so it sees only the last 60 days."))
    return Check("older_orders", True, _("The app may read orders of any age."))


def _address(order: ShopOrder) -> Check:
    if order.data.customer.email:
        return Check("email", True, _("The app can read the customer’s email address."))
    sentence = _("The order shows no email address. If it has one, the store’s plan or the app’s access withholds it.")
    return Check("email", None, sentence)
