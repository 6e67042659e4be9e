"""Which of the shop's accounts a payment in a file belongs to."""

from ledger.accounts import configuring
from ledger.core.actors import Actor
from ledger.core.inputs import OrderData
from ledger.models import MANUAL, Account, Mode, Payment, Shop
from ledger.processors.registry import paying_accounts
from refunds.common.tables.cells import keyword
from refunds.orders.imports.layouts.drafts import Tender
from refunds.orders.syncing.source import sales_of

ANY_ACCOUNT = ""
FALLBACK_NAMES = (MANUAL, "other-gateways")


class Gateways:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self.accounts = {account.name: account for account in paying_accounts(shop).order_by("id")}
        manual = [name for name, account in self.accounts.items() if account.is_manual]
        # Any other manual account stands for one particular gateway.
        self.fallback = next(name for name in FALLBACK_NAMES if name in manual or name not in self.accounts)
        self._sales = {sales for account in self.accounts.values() if (sales := sales_of(account))}

    def account_for(self, tender: Tender) -> str:
        gateway, may_be_automatic = keyword(tender.gateway), tender.is_known_to_processor and bool(tender.reference)
        usable = [each for each in self.accounts.values() if each.is_manual or may_be_automatic]
        # WooCommerce names a processor's methods like "stripe_sepa".
        same_processor = [each for each in usable if not each.is_manual and each.processor in gateway.split("_")]
        choices: list[list[Account]] = [
            [each for each in usable if keyword(each.name) == gateway != each.processor],
            [each for each in same_processor if each.mode == Mode.LIVE],
            [each for each in same_processor if each.name == gateway],
            same_processor,
        ]
        return next((found[0].name for found in choices if len(found) == 1), self.fallback)

    def is_manual(self, name: str) -> bool:
        return name not in self.accounts or self.accounts[name].is_manual

    def is_processors_id(self, reference: str) -> bool:
        """Such an id names one payment, whichever account a file puts it on."""
        return any(sales.is_payment_id(reference) for sales in self._sales)

    def unique_payments(self, data: OrderData) -> list[tuple[str, str]]:
        """The account and reference of each payment that no other order may have."""
        return [
            (ANY_ACCOUNT if is_id else each.account, each.reference)
            for each in data.payments
            if (is_id := self.is_processors_id(each.reference)) or not self.is_manual(each.account)
        ]

    def open_fallback(self, actor: Actor) -> None:
        if self.fallback not in self.accounts:
            opened = configuring.add_account(shop=self._shop, name=self.fallback, processor=MANUAL, actor=actor)
            self.accounts[self.fallback] = opened


def gateway_of(payment: Payment, account: Account) -> str:
    """One manual account takes every gateway that has none of its own, so its name says nothing. May be ""."""
    return payment.label if account.is_manual and account.name in FALLBACK_NAMES else account.name
