"""How the shop is set up, and what can go wrong in it."""

from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel, ConfigDict

from refunds.sandbox.server.switches import Seconds


class Switches(BaseModel):
    """First what is unverified, each taken the kind way. Then what differs from site to site."""

    model_config = ConfigDict(extra="forbid")

    # PHP goes on with a request whose caller has gone.
    finishes_abandoned_requests: bool = True
    # Stripe's event carries the charge's refunds as they stood, so a late one names a refund that is not the newest.
    events_carry_refunds: bool = False
    # PayPal's plugin finds the order although the refund's custom_id is not its number.
    paypal_plugin_books_all: bool = False
    # Orders that changed within one second come in another order on each request.
    shuffles_ties: bool = False

    permission: Literal["read", "read_write"] = "read_write"
    # What stands between the caller and the API: a firewall's page, a move to www, maintenance, or a lost header.
    front: Literal["none", "html", "redirect", "down", "no_api", "strips_authorization"] = "none"
    redirect_to: str = "/"
    event_seconds: Seconds = 0
    lock_seconds: Seconds = 300
    # After each page of orders, this many of its first are edited, so that later pages shift.
    edits_while_paging: int = 0


HARSH = {"events_carry_refunds": True, "paypal_plugin_books_all": True, "shuffles_ties": True}


class ShopFault(StrEnum):
    # Of a request to make a refund row.
    ROW_REQUEST_LOST = auto()
    ROW_REPLY_LOST = auto()
    ROW_MADE_LATE = auto()
    # An exception in step 3, after the restock.
    ROW_DELETED_ON_ERROR = auto()
    # PHP dies before step 4.
    ROW_LEFT_UNMARKED = auto()
    # Of a request to add a note.
    NOTE_REPLY_LOST = auto()
    # Of every request about the order, from its refund at the processor on.
    SHOP_DOWN = auto()
    # Of the event that a plugin books a refund by.
    PLUGIN_EVENT_LATE = auto()
    PLUGIN_EVENT_REPEATED = auto()
    PLUGIN_EVENT_LOST = auto()
    # Two copies arrive together, and both pass the plugin's check.
    PLUGIN_BOOKS_TWICE = auto()


OF_A_ROW = tuple(each for each in ShopFault if each.startswith("row_"))
OF_AN_EVENT = tuple(each for each in ShopFault if each.startswith("plugin_"))
