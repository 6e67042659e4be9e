"""Applying each shop's retention periods: first to conversations, and much later to who the customer was."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Member, Proposal, Role
from approvals.policy import authority
from ledger.core.actors import WORKER
from ledger.core.states import RESERVING
from ledger.db import history
from ledger.errors import Conflict, Invalid
from ledger.models import Customer, Entry, Note, Order, Shop
from refunds.cases.lookup import QUIET_SPELL, lock_case
from refunds.cases.models import Case, Message, ToolCall
from refunds.compliance.privacy import erasing
from refunds.compliance.privacy.models import Erasure, Retention

# A case is open to agents for this long, and they need its messages.
MIN_MESSAGE_DAYS = QUIET_SPELL.days
# Erring long, so that no period ends early.
YEAR = timedelta(days=366)
TURN_SECONDS = 60


def retention_of(shop: Shop) -> Retention:
    return Retention.objects.filter(shop=shop).first() or Retention(shop=shop)


@transaction.atomic
def set_retention(*, member: Member, message_days: int | None, books_years: int | None) -> None:
    member = authority.require(member, Role.ADMIN)
    if message_days is not None and message_days < MIN_MESSAGE_DAYS:
        raise Invalid("too_short", _("Keep messages for at least {days} days."), days=MIN_MESSAGE_DAYS)
    if books_years is not None and books_years * YEAR.days <= (message_days or 0):
        raise Invalid("books_shorter", _("Keep the books for longer than the messages."))
    periods = {"message_days": message_days, "books_years": books_years}
    history.change(retention_of(member.shop), actor=member.actor, reason="Retention set", **periods)


def apply_retention() -> None:
    """Works for a while. The next turn finds whatever is left."""
    ends_at, now = time.monotonic() + TURN_SECONDS, timezone.now()
    # In no fixed order, so that one shop's backlog does not hold up another's for good.
    for retention in Retention.objects.select_related("shop").order_by("?"):
        if retention.message_days:
            before = now - timedelta(days=retention.message_days)
            for case in _until(ends_at, expired_cases(retention.shop, before)):
                _erase_conversation(case, before)
        if retention.books_years:
            before = now - retention.books_years * YEAR
            for customer in _until(ends_at, expired_customers(retention.shop, before)):
                with suppress(Conflict):  # Money is in flight or owed, so a later turn takes them.
                    _erase_if_still_expired(customer, before)


def expired_cases(shop: Shop, before: datetime) -> QuerySet[Case]:
    """Whoever has still to decide, settle or make good a refund needs to read why it was asked for."""
    open_refunds = Proposal.objects.filter(erasing.UNSENT | Q(operation__state__in=RESERVING))
    return shop.cases.filter(
        Exists(Message.objects.filter(case=OuterRef("pk"), created_at__lt=before).exclude(text=erasing.ERASED)),
        ~Exists(open_refunds.filter(order__customer=OuterRef("customer"))),
        ~Exists(erasing.orders_owed(shop).filter(customer=OuterRef("customer"))),
        last_message_at__lt=before,
    )


def expired_customers(shop: Shop, before: datetime) -> QuerySet[Customer]:
    """Those with no order, message, proposal or movement of money since."""
    them, since = OuterRef("pk"), {"created_at__gte": before}
    orders = Order.objects.filter(customer=them)
    return shop.customers.filter(
        Exists(orders.filter(shop=shop, placed_at__lt=before)),  # So that an index finds the few there are.
        ~Exists(orders.filter(Q(placed_at__gte=before) | Q(delivered_at__gte=before))),
        ~Exists(Case.objects.filter(customer=them, last_message_at__gte=before)),
        ~Exists(Proposal.objects.filter(order__customer=them, **since)),
        ~Exists(Entry.objects.filter(payment__order__customer=them, **since)),
        erased_at=None,
    )


def _until(ends_at: float, rows: QuerySet[Any]) -> Iterator[Any]:
    page = list(rows.order_by("pk")[:500])
    while page:
        for row in page:
            if time.monotonic() > ends_at:
                return
            yield row
        page = list(rows.filter(pk__gt=page[-1].pk).order_by("pk")[:500])


@transaction.atomic
def _erase_conversation(case: Case, before: datetime) -> None:
    """The helpdesk's ids stay, so that a message sent again is still known for a repeat."""
    case = lock_case(case)
    if case.last_message_at >= before:
        return
    calls = ToolCall.objects.filter(run__case=case).values_list("arguments", "justification", "result__body")
    versions = Case.history.filter(id=case.id).values_list("question_id", "hand_over_note_id")
    Note.objects.filter(id__in={pk for ids in [*calls, *versions] for pk in ids if pk}).update(text=erasing.ERASED)
    erasing.erase_conversations([case.id])
    if case.is_unmatched:
        history.change(case.customer, actor=WORKER, reason="Messages erased", name="", locale="")
    erasing.close_case(case, actor=WORKER)


@transaction.atomic
def _erase_if_still_expired(customer: Customer, before: datetime) -> None:
    customer = erasing.lock_everything_of(customer)
    if expired_customers(customer.shop, before).filter(pk=customer.pk).exists():
        erasing.erase_customer(customer, actor=WORKER, cause=Erasure.Cause.RETENTION)
