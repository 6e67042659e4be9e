"""Reading an account's payments at a pace that leaves its rate limit to refunds."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from ledger.accounts import budget, connecting
from ledger.db.observations import next_observation
from ledger.errors import Conflict, Invalid
from ledger.models import Account, Shop
from ledger.processors.contract import DisputeReport, ReadFailed, RefundReport, RowUnreadable
from ledger.processors.registry import ADAPTERS, adapter_for, guarantees_of
from ledger.processors.sales import Sale, Sales
from ledger.processors.shop_books import SHOP_PROBLEMS
from ledger.processors.shops import ShopOrders

# How long a read waits for refunds to leave it a turn, before it gives up until later.
PATIENCE_SECONDS = 5.0


@dataclass(frozen=True)
class Past:
    """What had become of a payment before the desk knew it."""

    asked_at: int
    refunds: list[RefundReport] = field(default_factory=list)
    disputes: list[DisputeReport] = field(default_factory=list)
    # One of them could not be read, so nobody can say what is left of the payment.
    is_unreadable: bool = False


def sales_of(account: Account) -> type[Sales] | None:
    return ADAPTERS[account.processor].sales_reader if account.processor in ADAPTERS else None


def keeps_orders(account: Account) -> bool:
    return issubclass(sales_of(account) or object, ShopOrders)


def accounts_that_sync(shop: Shop) -> list[Account]:
    return [account for account in shop.accounts.order_by("name") if sales_of(account)]


def accounts_that_may_have(shop: Shop, payment_id: str) -> list[Account]:
    accounts = shop.accounts.order_by("name")
    return [account for account in accounts if (sales := sales_of(account)) and sales.is_payment_id(payment_id)]


def require_sales(account: Account) -> type[Sales]:
    sales = sales_of(account)
    if sales is None:
        sentence = _("Orders cannot be read from {processor}. Import them from a file, or send them to the API.")
        raise Invalid("cannot_sync", sentence, processor=guarantees_of(account).label)
    return sales


def explain(account: Account, problem: str) -> str:
    if problem in SHOP_PROBLEMS:
        return str(SHOP_PROBLEMS[problem])
    if problem in ("not_permitted", "http_401", "http_403", "key_unreadable"):
        sentence = _("{processor} refused the key of {account}. It must be valid, and allowed to read {needs}.")
    elif problem == "rate_limited":
        sentence = _("Refunds are using all of {account}’s rate limit, and they go first.")
    elif problem in ("no_such_store", "app_not_installed", "store_closed"):
        return connecting.why_not_connected(problem, processor=guarantees_of(account).label).message
    else:
        sentence = _("{processor} gave no usable answer ({code}).")
    needs = require_sales(account).needs_to_read
    return sentence.format(processor=guarantees_of(account).label, account=account.name, needs=needs, code=problem)


def unanswered(account: Account, error: ReadFailed) -> Conflict:
    return Conflict("processor_unreachable", "{why}", why=explain(account, str(error)))


class Source:
    """Call these with no transaction open. Each raises `ReadFailed` when it gets no complete answer."""

    def __init__(self, account: Account) -> None:
        reader = require_sales(account)
        self._account, self._adapter = account, adapter_for(account)
        self.sales = reader(self._adapter, self.take_turn)

    def past_of(self, sale: Sale) -> Past:
        past = Past(next_observation())
        try:
            if sale.may_have_refunds:
                self.take_turn()
                past.refunds.extend(reversed(list(self._adapter.refunds(payment=sale.reference))))
            if sale.may_have_disputes:
                self.take_turn()
                past.disputes.extend(self._adapter.disputes(payment=sale.reference))
        except RowUnreadable:
            return Past(past.asked_at, is_unreadable=True)
        return past

    def take_turn(self) -> None:
        """Refunds queue for the account's slots. This never does: it takes one only when nobody is waiting."""
        if not budget.wait_for_idle_turn(self._account, patience_seconds=PATIENCE_SECONDS):
            raise ReadFailed("rate_limited")
