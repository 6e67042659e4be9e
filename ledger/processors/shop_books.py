"""What an adapter offers if its account is a shop that keeps orders and books, while others take the payments.

The desk pays such an order's refunds at its gateway's processor, and tells the shop afterwards.
"""

from abc import abstractmethod
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any
from uuid import UUID

from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from ledger.core.terms import Terms, Units
from ledger.processors.contract import Adapter, Outcome

FAILED_HALFWAY = "failed_halfway"
# In any shop, the desk marks what it made with this and the operation's id.
NOTE_PREFIX = "Refund Desk "

# What to do about each code with which a read of such a shop can fail.
SHOP_PROBLEMS = {
    "shop_unreachable": _("The shop does not answer. Check its address, and that the site is up."),
    "shop_down": _("The shop answers with a server error. It may be in maintenance. If that lasts, ask its host."),
    "shop_private": _(
        "The shop’s address is on a private network. Whoever runs this desk can allow it in "
        "REFUND_DESK_PRIVATE_DESTINATIONS."
    ),
    "shop_not_trusted": _("The shop has no HTTPS certificate that this server trusts. Give the site a valid one."),
    "shop_redirects": _(
        "The shop sends requests on to another address, and the key follows none. Connect it under the address that "
        "a browser ends up at, with or without www."
    ),
    "shop_sends_html": _(
        "The shop answers with a web page in place of data. Let this server’s requests to /wp-json/ past its "
        "firewall, cache or maintenance page, and set Settings → Permalinks to anything but Plain."
    ),
    "shop_has_no_api": _("That site has no WooCommerce REST API. Check the address, and that WooCommerce is active."),
    "shop_refuses_key": _(
        "The shop does not accept the key. It may be mistyped, revoked or read-only. An admin must enter one with "
        "Read/Write permission."
    ),
    "shop_ignores_key": _(
        "The shop treats the desk as a visitor. Make the key for a shop manager, and see that WordPress knows that "
        "it is on HTTPS and gets the Authorization header."
    ),
    "shop_ignores_dates": _("The shop does not list orders by their last change. Update WooCommerce."),
    "order_deleted": _("The order is deleted in the shop, or in its trash. Restore it there."),
    "being_recorded": _("The shop is recording another refund on this order just now."),
}


class Bookkeeper(StrEnum):
    """Who makes the shop's record of a refund. Each gateway has one, or the shop would show the refund twice."""

    DESK = auto()
    PLUGIN = auto()


class BookedRefund(BaseModel):
    """A row in the shop's books. It proves nothing about money."""

    id: str
    amount_minor: int
    # The processor's id for the refund, or our operation's.
    reference: str = ""


class Books(BaseModel):
    keeper: Bookkeeper
    # As they stand, where the ledger keeps all that were ever reported.
    rows: list[BookedRefund]

    # The amount of each row that the desk has ever seen. Those with one refund's marker share an entry.
    amounts_seen: dict[str, int] = {}


@dataclass(frozen=True)
class Gateway:
    name: str
    # The account that an admin chose for it, or else the processor that it is known to use.
    account: str
    processor: str
    keeper: Bookkeeper
    # The processor's ids for an order's payment, the best first. With none, it is refunded by hand.
    references: tuple[str, ...] = ()


@dataclass(frozen=True)
class PaidRefund:
    """What the shop is told."""

    operation_id: UUID
    amount_minor: int
    currency: str
    # Under the shop's own ids for its lines.
    units: tuple[Units, ...]
    shipping_minor: int
    restocks: bool


def marker(operation_id: UUID) -> str:
    """What a note bears, and what a person gives as the reason when recording a refund by hand."""
    return f"{NOTE_PREFIX}{operation_id}"


class ShopWithBooks(Adapter):
    """A `post` makes exactly one request, and moves no money. The rest raise `ReadFailed`."""

    @abstractmethod
    def gateways(self) -> list[Gateway]:
        """Those that it knows or has been told of, with no request. Any other is refunded by hand."""

    @abstractmethod
    def build_row(self, order_id: str, refund: PaidRefund) -> Any:
        """It bears the operation's id, and so comes back as a `BookedRefund` with that reference."""

    @abstractmethod
    def post_row(self, order_id: str, row: Any) -> Outcome:
        """With the code `FAILED_HALFWAY` if the shop may have restocked, and kept no row."""

    @abstractmethod
    def has_note(self, order_id: str, operation_id: UUID) -> bool: ...

    @abstractmethod
    def post_note(self, order_id: str, text: str) -> Outcome:
        """Plain text, which only the shop's staff see."""

    def build_request(self, terms: Terms) -> Any:
        raise TypeError("No payment is ever on this account.")

    def send(self, request: Any, *, key: str) -> Outcome:
        raise TypeError("No payment is ever on this account.")
